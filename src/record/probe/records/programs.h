// SPDX-License-Identifier: MIT OR GPL-2.0-only
// A program has opened a channel (base/channel_layout.h).
#pragma once

#include "record/probe/record.h"

#define RECORDS_programs(R) R(CHANNEL)
#define CONFIG_programs __u64 channel_bytes;

struct channel_opening_record {
	struct record head;
	__u64 inode;
};
