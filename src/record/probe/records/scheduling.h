// SPDX-License-Identifier: MIT OR GPL-2.0-only
#pragma once

#include "record/probe/record.h"

#define RECORDS_scheduling(R)
#define CONFIG_scheduling

// A switch has the leaving thread as its tid and the arriving one as its detail; a wake-up, the waker and the wakee.
struct scheduler_record {
	struct record head;
	__u32 cause;    // the kernel's state bits, or an enum cpu_context
	__u32 cpu_time; // of the leaving thread
};
