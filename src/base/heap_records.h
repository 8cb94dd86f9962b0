// What the heap shim (sdk/heap) and the probes tell the recorder of a call to the allocator.
#pragma once

// Each with its word in the trace. Those before FREE give a block, and the others take one.
// clang-format off
#define HEAP_OPS(O) \
	O(MALLOC, "malloc") O(CALLOC, "calloc") O(REALLOC, "realloc") O(ALIGNED, "aligned") O(NEW, "new") \
	O(KEPT, HEAP_FAILED_REALLOC) O(FREE, "free") O(DELETE, "delete") O(MOVED, "realloc")
// clang-format on

#define DECLARE_HEAP_OP(name, word) HEAP_##name,
enum heap_op {
	HEAP_OPS(DECLARE_HEAP_OP) HEAP_OP_COUNT,
	HEAP_HELLO = HEAP_OP_COUNT // the program's malloc goes through the shim
};

// The payload of a record whose type is the op, and whose id is the stack. One that takes a block has only the address.
struct heap_block {
	unsigned long long address, size;
};
