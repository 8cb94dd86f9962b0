// The format of a made-up tracepoint with a field of each kind, as tracefs would give it.
#pragma once

#define EXAMPLE_FIELD(declaration, offset, size, is_signed) \
	"\tfield:" declaration ";\toffset:" #offset ";\tsize:" #size ";\tsigned:" #is_signed ";\n"

// clang-format off
#define EXAMPLE_FORMAT \
	"name: example\nID: 42\nformat:\n" \
	EXAMPLE_FIELD("unsigned short common_type", 0, 2, 0) "\n" \
	EXAMPLE_FIELD("void * object", 8, 8, 0) \
	EXAMPLE_FIELD("unsigned long value", 16, 8, 0) \
	EXAMPLE_FIELD("s64 delta", 24, 8, 1) \
	EXAMPLE_FIELD("char next_comm[8]", 32, 8, 1) \
	EXAMPLE_FIELD("pid_t next_pid", 40, 4, 1) \
	EXAMPLE_FIELD("dev_t dev", 44, 4, 0) \
	EXAMPLE_FIELD("int state", 48, 4, 1) \
	EXAMPLE_FIELD("unsigned int flags", 52, 4, 0) \
	EXAMPLE_FIELD("__u8 peer[4]", 56, 4, 0) \
	EXAMPLE_FIELD("short pair[2]", 60, 4, 1) \
	EXAMPLE_FIELD("__data_loc u8[] raw", 64, 4, 0) \
	EXAMPLE_FIELD("__rel_loc char[] message", 68, 4, 0) \
	"\nprint fmt: \"100%% %*d %s %s %pI4\", 3, REC->next_pid, " \
	"__print_symbolic(REC->state, {-1, \"gone\"}, {2, \"busy\"}), " \
	"REC->flags ? __print_flags(REC->flags, \"|\", {(1 << 0), \"A\"}, {0x4, \"C\"}) : \"none\", REC->peer\n"
// clang-format on
