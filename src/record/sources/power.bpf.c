// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Each CPU's idle states, and the frequencies that the kernel asks of it.
#include "record/probe/emit.h"
#include "record/probe/records/counters.h"

MAPPED_ARRAY(power_stays, sizeof(struct idle_stay), 1); // by CPU; the recorder sets the count

SEC("tp_btf/cpu_idle")
int power_idle(__u64 *context)
{
	__u32 state = context[0], cpu = bpf_get_smp_processor_id();
	bool is_exit = state == (__u32)-1;
	struct idle_stay *stay = bpf_map_lookup_elem(&power_stays, &cpu);
	struct ring *ring = ring_of(cpu);
	// A driver may report a state inside the one that the kernel has reported.
	if (!stay || !ring || is_exit == !stay->entered_ns)
		return 0;
	struct reservation reserved;
	struct idle_record *record = record_begin(ring, RECORD_IDLE, sizeof(*record), &reserved);
	__u64 entered_ns = stay->entered_ns;
	stay->state = is_exit ? stay->state : state;
	stay->entered_ns = is_exit ? 0 : record ? record->head.time_ns : bpf_ktime_get_boot_ns();
	if (!record)
		return 0;
	record->head.tid = TID_IDLE;
	record->head.detail = stay->state;
	record->entered_ns = entered_ns;
	record_end(&record->head, &reserved);
	return 0;
}

SEC("tp_btf/cpu_frequency")
int power_frequency(__u64 *context)
{
	struct emission out;
	struct frequency_record *record = emit_begin(&out, context, RECORD_FREQUENCY, sizeof(*record), false);
	if (!record)
		return 0;
	record->khz = (__u32)context[0];
	record->head.detail = context[1];
	emit_end(&out);
	return 0;
}
