// Which USDT probes of a file to record, and their arguments as an event's fields.
#pragma once

#include "base/text.h"
#include "record/probe/records/uprobes.h"
#include "record/uprobes/study.h"

struct usdt_place {
	const char *provider, *name;
	const struct wish *wish;
	size_t operand_count;
	struct usdt_site site;
};

struct usdt_plan {
	struct plan plan;
	const char *module;
	VEC(struct usdt_place) places; // by site
	struct arena arena;
};

void usdt_list(struct study *study, const struct wish *wish, struct offers *offers);
struct plan *usdt_plan_make(struct study *study);
void usdt_plan_free(struct plan *plan);

// Valid until `fields`, which starts empty, changes.
struct string usdt_write_fields(const struct usdt_place *place, const struct usdt_record *record,
                                struct buffer *fields);
