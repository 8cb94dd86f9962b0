// Go's function table, which even stripped Go programs keep. It gives the frame's size at every instruction.
#pragma once

#include "unwind/tables.h"

enum go_role {
	GO_CALLED,
	GO_INJECTED,     // the runtime made it look as if the interrupted instruction had called it
	GO_FIRST,        // the first function of a goroutine or thread
	GO_SWITCH,       // it leaves the goroutine's stack for the thread's
	GO_BORROWS,      // the same for a moment, while its frame pointer stays behind
	GO_SIGNAL,       // the handler
	GO_SIGNAL_END,   // where that returns to
	GO_SCHEDULER,    // it has let go of the goroutine, and never returns
	GO_OTHER_CALLER, // it switches stacks in some other way
};

struct go_function {
	uint64_t start;
	const char *name;
	uint32_t sizes_offset;
	uint8_t flags;
};

bool go_find(const struct go_table *table, uint64_t address, struct go_function *function_out);
enum go_role go_role(const struct go_function *function);

// How far the stack pointer is below the return address.
bool go_frame_bytes(const struct go_table *table, const struct go_function *function, uint64_t address,
                    int32_t *bytes_out);
