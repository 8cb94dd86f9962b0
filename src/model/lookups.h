// The columns that many tables share, as lookups through a store of processes, threads, CPUs or stacks.
#pragma once

#include "model/table.h"

// A column's value for an id, where 0 is unknown, and for a number, where -1 is.
static inline int64_t known_id(uint32_t id)
{
	return id ? (int64_t)id : MISSING;
}

static inline int64_t known_number(int64_t number)
{
	return number >= 0 ? number : MISSING;
}

// Defines a lookup whose expression uses `model` and `cell`. The last line takes the semicolon.
#define DEFINE_LOOKUP(name, expression) \
	int64_t name(struct model *model, uint32_t cell) \
	{ \
		(void)model; \
		return (expression); \
	} \
	struct model

typedef int64_t lookup(struct model *model, uint32_t cell);

lookup lookup_id;  // the cell is a key or a string's id
lookup lookup_cpu; // the cell is the CPU plus 1
lookup lookup_process_name, lookup_process_pid;
lookup lookup_thread_process, lookup_thread_pid, lookup_thread_process_key, lookup_thread_name, lookup_thread_tid;

// The cell comes from stacks_resolve. The last six describe the innermost frame.
lookup lookup_stack, lookup_stack_complete;
lookup lookup_module, lookup_function, lookup_file, lookup_line, lookup_address, lookup_in_kernel;

// The number of codes for a store of text ids: those of the trace's strings, and of `words`, which end with NULL.
uint32_t count_word_codes(struct model *model, const char *const *words);

// Loads the stacks and makes room for them, if the store is wanted; and then sets its number of codes.
bool build_stacks(struct model *model, struct table_build *build, unsigned store, size_t most_rows, struct error *err);
void build_stacks_finish(const struct model *model, struct table_build *build, unsigned store);

// clang-format off
#define PROCESS_COLUMNS(store) \
	{"process", TYPE_TEXT, store, lookup_process_name, "Program name"}, \
	{"pid", TYPE_NUMBER, store, lookup_process_pid, "Process id"}, \
	{"process_key", TYPE_NUMBER, store, lookup_id, "Unique to one run of a program"}

#define THREAD_COLUMNS(store) \
	{"process", TYPE_TEXT, store, lookup_thread_process, "Program name"}, \
	{"pid", TYPE_NUMBER, store, lookup_thread_pid, "Process id"}, \
	{"thread", TYPE_TEXT, store, lookup_thread_name, "Thread name"}, \
	{"tid", TYPE_NUMBER, store, lookup_thread_tid, "Thread id"}, \
	{"process_key", TYPE_NUMBER, store, lookup_thread_process_key, "Unique to one run of a program"}, \
	{"thread_key", TYPE_NUMBER, store, lookup_id, "Unique to one thread of that run"}

#define STACK_COLUMNS(name, store, about) \
	{name, TYPE_STACK, store, lookup_stack, about}, \
	{name "_complete", TYPE_FLAG, store, lookup_stack_complete, "Whether that stack has all its outer frames"}
// clang-format on
