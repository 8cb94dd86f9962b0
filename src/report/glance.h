// Makes a stack readable at a glance, by knowing whose code each function is. Needs stacks_load.
#pragma once

#include "model/stacks.h"
#include "report/output.h"

enum code_owner {
	OWNER_PROGRAM,
	OWNER_RUNTIME, // the C library and its like
	OWNER_KERNEL,
};

enum wait_kind {
	WAIT_OTHER,
	WAIT_LOCK,
	WAIT_WORK // for something to do, as an idle worker does
};

struct traits {
	bool known, is_plumbing, is_join;
	enum code_owner owner;
	enum wait_kind wait;
};

struct glance {
	const struct model *model;
	struct idmap kernel_modules;
	VEC(struct traits) traits; // by function, filled on first use
};

struct glance glance_over(const struct model *model);
void glance_cleanup(struct glance *glance);

enum code_owner glance_owner(struct glance *glance, uint32_t function);

// A function without a symbol goes by "module+0x1a20", which tells a reader less than its caller's name.
bool glance_has_symbol(struct string name);

// Appends the one place that best says what a stack is doing: "load_config → read", or a kernel thread's function.
void glance_add_place(struct glance *glance, uint32_t path, struct buffer *out);

// Whether a waker's stack is that of a process that ends, taking its other threads with it.
bool glance_is_exit(struct glance *glance, uint32_t path);

// Whether a stack waits for a thread or a child to end, which is somebody else's time.
bool glance_is_join(struct glance *glance, uint32_t path);

enum wait_kind glance_wait_kind(struct glance *glance, uint32_t path);

// Writes a line or two of user functions and one of kernel functions, innermost first. Those that every stack has (the
// scheduler, system call and thread entry) and the C library's inner calls are left out, and recursion is counted.
void glance_write(struct glance *glance, uint32_t path, const char *label, struct output *out);
