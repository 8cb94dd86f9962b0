// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Hits on USDT probes, with their arguments.
#include "record/probe/uprobe.h"

MAPPED_ARRAY(usdt_sites, sizeof(struct usdt_site), USDT_SITES);

// Written and never read: a string is measured by copying it.
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, USDT_TEXT_BYTES);
	__uint(max_entries, 1);
} usdt_ruler SEC(".maps");

struct usdt_arguments {
	__u64 values[USDT_OPERANDS];
	__u16 string_bytes[USDT_STRINGS];
};

PROBE_INLINE __u64 usdt_string(const struct usdt_site *site, const struct usdt_arguments *arguments, __u64 index)
{
	return arguments->values[at_most(site->strings[index], USDT_OPERANDS - 1)];
}

// With its terminator; 0 if it cannot be read.
__noinline int usdt_measure(__u64 address, __u64 most_bytes)
{
	__u32 first = 0;
	void *ruler = bpf_map_lookup_elem(&usdt_ruler, &first);
	long bytes = ruler ? bpf_probe_read_user_str(ruler, at_most(most_bytes, USDT_TEXT_BYTES), (void *)address) : 0;
	return bytes > 0 ? (int)bytes : 0;
}

__noinline int usdt_measure_all(const struct usdt_site *site, struct usdt_arguments *arguments)
{
	if (!site || !arguments)
		return 0;
	__u64 text_bytes = 0, count = at_most(site->string_count, USDT_STRINGS);
	for (__u64 i = 0; i < USDT_STRINGS && i < count; i++) {
		arguments->string_bytes[i] = usdt_measure(usdt_string(site, arguments, i), USDT_TEXT_BYTES / count);
		text_bytes += arguments->string_bytes[i];
	}
	return (int)text_bytes;
}

__noinline int usdt_copy(__u32 cpu, __u64 position, __u64 offset, __u64 address, __u64 bytes)
{
	struct ring *ring = ring_of(cpu);
	if (!ring || !bytes)
		return 0;
	struct usdt_record *record = ring_at(ring, position);
	bpf_probe_read_user_str(record->text + at_most(offset, USDT_TEXT_BYTES), at_most(bytes, USDT_TEXT_BYTES),
	                        (void *)address);
	return 0;
}

SEC("uprobe")
int usdt_hit(void *context)
{
	union uprobe_cookie cookie = {bpf_get_attach_cookie(context)};
	__u32 index = cookie.site, unread = 0, offset = 0;
	const struct usdt_site *site = bpf_map_lookup_elem(&usdt_sites, &index);
	if (!site || !uprobe_is_wanted(bpf_get_current_task_btf(), cookie))
		return 0;
	struct usdt_arguments arguments = {};
	for (int i = 0; i < USDT_OPERANDS; i++)
		unread |= read_operand(&site->operands[i], &arguments.values[i]) << i;
	__u32 text_bytes = at_most((usdt_measure_all(site, &arguments) + 7) & ~7, USDT_TEXT_BYTES);
	struct emission out;
	struct usdt_record *record = emit_begin_user(&out, bpf_get_current_task_btf(), RECORD_USDT,
	                                             sizeof(*record) + text_bytes, WANTS_STACKS(usdt));
	if (!record)
		return 0;
	record->head.detail = index;
	record->unread = unread;
	record->text_bytes = text_bytes;
	__builtin_memcpy(record->values, arguments.values, sizeof(record->values));
	for (int i = 0; i < USDT_STRINGS; i++) {
		record->string_bytes[i] = arguments.string_bytes[i];
		usdt_copy(out.cpu, out.reserved.position, offset, usdt_string(site, &arguments, i),
		          arguments.string_bytes[i]);
		offset += arguments.string_bytes[i];
	}
	out.own_bytes = at_most(out.own_bytes, sizeof(*record) + USDT_TEXT_BYTES);
	emit_end(&out);
	return 0;
}
