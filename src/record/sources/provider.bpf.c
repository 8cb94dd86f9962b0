// SPDX-License-Identifier: MIT OR GPL-2.0-only
#include "record/probe/channel.h"

SEC("tp_btf/locks_get_lock_context")
int provider_opening(__u64 *context)
{
	return note_channel_opening(context);
}
