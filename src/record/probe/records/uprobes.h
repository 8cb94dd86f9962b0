// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Records of probes in programs, and of their variables. A site is one probed instruction.
#pragma once

#include "record/probe/record.h"
#include "symbols/operand.h"

union uprobe_cookie {
	__u64 word;
	struct {
		__u16 site;
		__u16 flags;
		__u32 tgid; // of the process that it is for, or 0
	};
};

enum {
	SITE_IN_GO = 1,       // its stack moves, and belongs to a goroutine
	SITE_HAS_POINTER = 2, // it jumps through the one in function_pointers
	SITE_IS_LONGJMP = 4,
	SITE_IS_ENTRY = 8,
	SITE_IS_TRIAL = 16, // in the recorder, which measures what a hit costs
};

enum {
	FUNCTION_SITES = 1 << 16,
	USDT_SITES = 4096,
	USDT_OPERANDS = 12,
	USDT_STRINGS = 4,
	USDT_TEXT_BYTES = 1792 // for all strings of a hit, with their terminators
};

enum function_happening {
	FUNCTION_HIT,
	FUNCTION_THREAD_ENDED,
	FUNCTION_PROGRAM_ENDED
};

// The detail is the site.
struct function_record {
	struct record head;
	__s64 level;      // the stack pointer; in Go, counted from the top of the stack
	__u64 stack;      // 0 for the thread's own; else the goroutine, or the level itself if nothing more is known
	__u64 value;      // the flags, or how far away a jump through a pointer leads
	__s64 lost_level; // if not 0, the highest among the thread's hits that were lost since its last record
	__u32 tgid;
	__u32 happening; // enum function_happening
};

struct usdt_site {
	struct operand operands[USDT_OPERANDS]; // those without a size are not read
	__u8 strings[USDT_STRINGS];             // which operands point to text
	__u32 string_count;
};

// The detail is the site.
struct usdt_record {
	struct record head;
	__u64 values[USDT_OPERANDS];
	__u16 string_bytes[USDT_STRINGS]; // 0 for one that could not be read
	__u32 unread;                     // a bit for each operand
	__u32 text_bytes;                 // a multiple of 8
	char text[];
};

// The detail is the enum of struct variable_value.
struct variable_record {
	struct record head;
	__u64 watch, value;
};
