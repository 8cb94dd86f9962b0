// Where in a file to put breakpoints so that the calls of chosen functions can be timed.
//
// A return probe would replace the return address, which breaks exceptions, longjmp, Go and every stack walk. So the
// instructions that leave a function are probed instead, and those of the functions that it ends by jumping to.
#pragma once

#include "base/idmap.h"
#include "record/probe/records/uprobes.h"
#include "record/uprobes/study.h"
#include "symbols/function_code.h"

struct probed_function {
	const char *name;   // NULL if it is probed only because a chosen one jumps to it
	uint64_t name_hash; // or 0
	uint64_t address;
	struct function_code code;
};

enum site_effect {
	EFFECT_NONE,
	EFFECT_RETURN,
	EFFECT_TAIL,      // a jump to a function whose exits are probed too
	EFFECT_TAIL_AWAY, // to one whose are not
	EFFECT_CATCH,
	EFFECT_LONGJMP,
};

struct function_site {
	uint32_t function;
	bool is_entry; // which comes before the effect
	enum site_effect effect;
	const struct function_exit *exit; // or NULL
};

struct function_plan {
	struct plan plan;
	const char *module;
	VEC(struct probed_function) functions;
	struct idmap by_address; // of the functions, and of those that were refused
	VEC(struct function_site) sites;
	struct arena arena;
};

void function_list(struct study *study, const struct wish *wish, struct offers *offers);
struct plan *function_plan_make(struct study *study);
void function_plan_free(struct plan *plan);

// What one hit does, given its record's `value`.
enum site_effect function_site_effect(const struct function_plan *plan, const struct function_site *site,
                                      uint64_t value);
