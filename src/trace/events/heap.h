// Part of trace/events.h: what programs ask of their allocators.
//
// Another thread can be given a block before the call that freed it has returned. So a block is freed as the call
// begins and allocated as it ends, and realloc makes two events.
#pragma once

// The `op` that takes back the thread's last free.
#define HEAP_FAILED_REALLOC "failed realloc"

// clang-format off
#define FIELDS_heap_change(F, e) \
	F(e, TIME,    time_ns,      "A block of a heap is allocated or freed") \
	F(e, THREAD,  thread,       "The caller") \
	F(e, FLAG,    frees,        "It is freed") \
	F(e, STRING,  op,           "malloc, calloc, realloc, aligned, new, free, delete; or `failed realloc`: it lives on") \
	F(e, ADDRESS, address,      "The block") \
	F(e, U64,     size,         "Bytes asked for") \
	F(e, STACK,   stack,        "Where it is allocated")

// With LOST_HEAP, any process's frees may be missing. With LOST_HEAP_PART, only those that one of these names.
#define FIELDS_heap_gap(F, e) \
	F(e, TIME,    time_ns,      "Changes of one process's heap are found to be lost") \
	F(e, PROCESS, process,      "Process") \
	F(e, U64,     before_ns,    "From this much earlier") \
	F(e, U64,     after_ns,     "Until this much later")

#define EVENTS_heap(E) E(heap_change, LOST_HEAP) E(heap_gap, LOST_HEAP)
// clang-format on
