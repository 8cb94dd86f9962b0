// SPDX-License-Identifier: MIT OR GPL-2.0-only
// A program has opened a channel (base/channel_layout.h).
#pragma once

#include "record/probe/record.h"

struct channel_opening_record {
	struct record head;
	__u64 inode;
};
