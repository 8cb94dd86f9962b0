// The events whose layouts we know without being told by the trace.
//
// A layout is a list of `TYPE NAME` with commas between. The types are i8 to u64, x32 and x64 (shown in hex), f32, f64,
// bool (32 bits), ptr, size (a number as wide as a pointer), guid, time (a FILETIME), wz and sz (UTF-16 and 8-bit text
// up to a zero), bytes, and rest (all that is left, of which only the size is shown).
//
//   u32 Reason=Small|Large|7:Huge    names for values, from 0 or from a number
//   u32 Flags&Dynamic|Generic|4:Hot  names for bits
//   u32 Times[Count]                 an array, whose length is a field or a number
//   wz Name(32)                      the length of text or bytes, likewise
//   { Values[Count], u32 A, u8 B, }  a struct
#pragma once

#include "import/etl/providers/schema.h"

struct layout {
	uint16_t id; // for classic records the opcode, and for the kernel's LAYOUT_KERNEL
	const char *name, *fields;
	const char *starts, *stops;           // the name of a span
	uint8_t key_size;                     // as in a schema
	uint8_t from_version, before_version; // 0 for no limit
};

#define LAYOUT_KERNEL(group, opcode) ((group) << 8 | (opcode))

enum {
	LAYOUT_STRING_ONLY = 0xffff // stands for the id of an event that is just text
};

struct layout_set {
	struct etl_guid guid;
	const char *name;
	const struct layout *layouts;
	size_t count;
};

extern const struct layout_set clr_runtime_layouts, clr_rundown_layouts, clr_private_layouts, kernel_layouts;

// NULL for a provider that we do not know even by name. The kernel's GUID is zero.
const struct layout_set *layouts_of(struct etl_guid guid);

// If there is no layout, the schema has only a name made of the record's numbers. `set` may be NULL.
struct etw_schema *layouts_schema(struct etw_store *store, const struct layout_set *set,
                                  const struct etl_record *record, uint16_t id);

// The name of a group of the kernel's events, or NULL.
const char *kernel_group_name(uint8_t group);
