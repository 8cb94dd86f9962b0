// The state of one merge. Private to merge*.c. Times count from boot, unless a name says otherwise.
#pragma once

#include "trace/holdings.h"
#include "trace/merge.h"
#include "trace/roster.h"

// A place in the events of one type.
struct merge_cursor {
	VEC(const struct trace_chunk *) chunks;
	size_t next_chunk;
	struct trace_decoder *decoder;
	char *row, *end;
	int64_t last_ns; // of the chunk that the rows are from, in the input's own time
};

// What an input defines, by its own ids. Each `new_` member is 0 until the output needs it.
struct catalog {
	struct arena arena;
	VEC(struct catalog_string {
		const char *text;
		uint32_t new_id;
	}) strings;
	VEC(struct catalog_binary {
		struct binary_event event;
		uint8_t rank; // of its names
		struct merged_binary *new_binary;
	}) binaries;
	VEC(struct catalog_frame {
		uint64_t address;
		uint32_t binary, first_symbol, symbol_count, new_id;
	}) frames;
	VEC(struct stack_origin) stacks;
	VEC(struct symbol_event) symbols;
};

// How good a frame's names are. A finished binary's rank is RANK_FINISHED plus its detail.
enum {
	RANK_NONE,
	RANK_QUICK,
	RANK_FINISHED
};

struct merge_input {
	const struct trace *trace;
	const char *name;
	struct arena arena;
	VEC(struct merge_fact { const char *name, *value; }) facts;
	int64_t start_ns, end_ns;
	VEC(struct merge_hole {
		int64_t from_ns, to_ns;
		uint32_t affects;
	}) holes;          // the gaps of an earlier merge
	uint32_t recorded; // LOST_ bits

	// The first input of its recording, which holds the following for all of them.
	struct merge_input *recording;
	bool is_whole_machine;
	double seconds, bytes[32]; // the second by LOST_ bit

	// While it is being read.
	struct merge_cursor cursors[EVENT_COUNT];
	struct catalog catalog;
	struct roster roster;
	bool overlaps;                        // with another input
	struct idmap has_process, has_thread; // by the output's ids
	struct idmap namesakes;               // by identity: how many tasks with it this input has, or is past
	struct idmap has_label;               // by a hash of the type and text
	bool labels_read[EVENT_COUNT];
	struct checkpoint_event checkpoint;       // the last one
	VEC(struct mapping_event) early_mappings; // from before the output's start
	VEC(struct early_reading {
		enum event_id id;
		union {
			struct counter_event counter;
			struct priority_event priority;
		};
	}) early_readings; // the last of each
	struct strings early_reading_keys;
	struct holdings holdings;
};

struct merged_binary {
	struct frame_set frames;
	bool has_kernel_mapping;
};

struct merged_task {
	int64_t seen_until_ns; // its end, or that of the inputs which have it
	bool ended, has_state;
};

// Those that have an identity are found by it.
struct merged_tasks {
	VEC(struct merged_task) by_id;
	struct idmap by_identity;
};

struct merger {
	const struct merge_options *options;
	VEC(struct merge_input) inputs; // by their start
	VEC(struct merge_input *) active;
	int64_t from_ns, to_ns;

	struct trace_writer *writer; // its time 0 is `from_ns`
	struct stack_tree tree;
	struct arena arena;
	VEC(struct merged_binary *) binaries;
	struct strings binary_keys; // in step with them
	struct merged_binary unknown_code;
	VEC(uint8_t) frame_ranks;
	struct merged_tasks processes, threads;
	VEC(struct stack_origin *) path;
	struct checkpoint_event checkpoint;
	uint64_t unreported_switches;
	struct merge_result result;
};

// merge_inputs.c: what each input is, and when.
bool merge_add_inputs(struct merger *merger, const struct merge_source *sources, size_t count, struct error *err);
void merge_write_facts(struct merger *merger);
void merge_input_cleanup(struct merge_input *input);

// merge_overlaps.c: which input speaks for each moment.
bool merge_is_duplicate(struct merger *merger, struct merge_input *input, enum event_id id, const void *event,
                        int64_t time_ns);
void merge_write_gaps(struct merger *merger);
void merge_write_loss(struct merger *merger, struct lost_event loss);

// merge_ids.c: the output's id for an input's, which is defined on first use. Each is 0 for an id that is not defined.
bool catalog_load_strings(struct catalog *catalog, const struct trace *trace, struct error *err);
bool catalog_load(struct catalog *catalog, const struct trace *trace, struct error *err);
const char *catalog_text(const struct catalog *catalog, uint32_t id);
void catalog_cleanup(struct catalog *catalog);
uint32_t merge_id(struct merger *merger, struct merge_input *input, enum field_kind kind, uint32_t id);
void merge_write_end(struct merger *merger, struct merge_input *input, enum field_kind kind, uint32_t id,
                     int64_t time_ns);
void merge_write_naming(struct merger *merger);

static inline bool is_reference(enum field_kind kind)
{
	return kind == KIND_STRING || kind == KIND_PROCESS || kind == KIND_THREAD || kind == KIND_BINARY ||
	       kind == KIND_FRAME || kind == KIND_STACK;
}
