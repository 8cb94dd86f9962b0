// Part of trace/events.h: what programs do to their address spaces.
#pragma once

// clang-format off
#define FIELDS_vm_change(F, e) \
	SPAN_FIELDS(F, e, "a call that frees one range of addresses, allocates one, or both") \
	F(e, THREAD,  thread,       "The caller") \
	F(e, STRING,  op,           "mmap, munmap, mremap or brk") \
	F(e, ADDRESS, old_address,  "Start of the range that it frees or moves") \
	F(e, U64,     old_size,     "Bytes freed there") \
	F(e, ADDRESS, address,      "Start of the range that it allocates, replacing what that overlaps") \
	F(e, U64,     size,         "Bytes allocated there") \
	F(e, STRING,  kind,         "What the memory is; if unknown, this and the next three are as at the old address") \
	F(e, STRING,  protection,   "As /proc/PID/maps spells it") \
	F(e, STRING,  path,         "The mapped file") \
	F(e, I64,     offset,       "Offset in it") \
	F(e, STACK,   stack,        "Its stack")

#define EVENTS_vm(E) E(vm_change, LOST_VM)
// clang-format on
