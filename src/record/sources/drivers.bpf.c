// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Module loads, initcalls and device power callbacks. Each begins and ends in one thread.
#include "record/probe/emit.h"
#include "record/probe/kernel_drivers.h"
#include "record/probe/records/generic.h"

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(key_size, sizeof(__u64));
	__uint(value_size, sizeof(struct driver_call));
	__uint(max_entries, 4096);
} drivers_calls SEC(".maps");

PROBE_INLINE __u64 drivers_key(enum driver_work work, __u64 object)
{
	return check_add(check_add(work + 1, object), bpf_get_current_pid_tgid());
}

PROBE_INLINE bool drivers_is_wanted(void)
{
	const struct ring *ring = ring_of(bpf_get_smp_processor_id());
	return ring && !(config.scoped && ring->interrupt) && in_scope(bpf_get_current_task_btf());
}

PROBE_INLINE int drivers_write(void *context, const struct driver_call *call, bool has_ended, int result)
{
	struct emission out;
	struct driver_record *record = emit_begin(&out, context, RECORD_DRIVER, sizeof(*record), WANTS_STACKS(drivers));
	if (!record)
		return 0;
	const struct ring *ring = ring_of(out.cpu);
	record->head.detail = has_ended;
	record->in_interrupt = ring && ring->interrupt;
	record->result = result;
	bpf_probe_read_kernel(&record->call, sizeof(*call), call);
	emit_end(&out);
	return 0;
}

// Returns the call, for the rest to be filled in.
PROBE_INLINE struct driver_call *drivers_begin(enum driver_work work, __u64 object)
{
	static const struct driver_call blank;
	__u64 key = drivers_key(work, object);
	if (!drivers_is_wanted() || bpf_map_update_elem(&drivers_calls, &key, &blank, BPF_ANY))
		return NULL;
	struct driver_call *call = bpf_map_lookup_elem(&drivers_calls, &key);
	if (call) {
		call->key = key;
		call->work = work;
		call->start_ns = bpf_ktime_get_boot_ns();
	}
	return call;
}

PROBE_INLINE int drivers_end(void *context, enum driver_work work, __u64 object, bool is_written, int result)
{
	__u64 key = drivers_key(work, object);
	const struct driver_call *call = bpf_map_lookup_elem(&drivers_calls, &key);
	if (!call)
		return false;
	if (is_written)
		drivers_write(context, call, true, result);
	bpf_map_delete_elem(&drivers_calls, &key);
	return true;
}

PROBE_INLINE struct driver_call *drivers_begin_module(enum driver_work work, __u64 address)
{
	const struct module___drivers *module = (void *)address;
	struct driver_call *call = bpf_core_field_exists(module->name) ? drivers_begin(work, address) : NULL;
	if (call)
		bpf_probe_read_kernel_str(call->subject, sizeof(call->subject), module->name);
	return call;
}

PROBE_INLINE struct driver_call *drivers_begin_device(enum driver_work work, __u64 address)
{
	const struct device___drivers *device = (void *)address;
	struct driver_call *call = drivers_begin(work, address);
	if (call) {
		bpf_probe_read_kernel_str(call->subject, sizeof(call->subject), BPF_CORE_READ(device, kobj.name));
		bpf_probe_read_kernel_str(call->driver, sizeof(call->driver), BPF_CORE_READ(device, driver, name));
	}
	return call;
}

// The loader lets go of a module once it is live. Ends come first, so that they are attached first.
SEC("raw_tp/module_put")
int drivers_module_put(__u64 *context)
{
	const struct module___drivers *module = (void *)context[0];
	if (bpf_core_field_exists(module->state) && BPF_CORE_READ(module, state) == DRIVERS_MODULE_LIVE)
		drivers_end(context, DRIVER_MODULE_LOAD, context[0], true, 0);
	return 0;
}

SEC("raw_tp/module_free")
int drivers_module_free(__u64 *context)
{
	if (!drivers_end(context, DRIVER_MODULE_LOAD, context[0], true, true) &&
	    drivers_begin_module(DRIVER_MODULE_UNLOAD, context[0]))
		drivers_end(context, DRIVER_MODULE_UNLOAD, context[0], true, 0);
	return 0;
}

SEC("raw_tp/module_load")
int drivers_module_load(__u64 *context)
{
	const struct driver_call *call = drivers_begin_module(DRIVER_MODULE_LOAD, context[0]);
	return call ? drivers_write(context, call, false, 0) : 0;
}

SEC("raw_tp/initcall_finish")
int drivers_init_end(__u64 *context)
{
	drivers_end(context, DRIVER_INITCALL, context[0], true, context[1]);
	return 0;
}

// The function is named here, since its code and symbol are freed as soon as it has run.
SEC("raw_tp/initcall_start")
int drivers_init(__u64 *context)
{
	static const char format[] = "%ps";
	__u64 function = context[0];
	struct driver_call *call = drivers_begin(DRIVER_INITCALL, function);
	if (!call)
		return 0;
	bpf_snprintf(call->subject, sizeof(call->subject), format, &function, sizeof(function));
	return drivers_write(context, call, false, 0);
}

SEC("raw_tp/device_pm_callback_end")
int drivers_power_end(__u64 *context)
{
	drivers_end(context, DRIVER_POWER, context[0], true, context[1]);
	return 0;
}

SEC("raw_tp/device_pm_callback_start")
int drivers_power(__u64 *context)
{
	struct driver_call *call = drivers_begin_device(DRIVER_POWER, context[0]);
	if (!call)
		return 0;
	call->power_event = context[2];
	bpf_probe_read_kernel_str(call->callback, sizeof(call->callback), (void *)context[1]);
	return drivers_write(context, call, false, 0);
}

// A step is known by its name, since its two ends may pass different copies of that.
SEC("raw_tp/suspend_resume")
int drivers_sleep_step(__u64 *context)
{
	__u64 name[3] = {0};
	bpf_probe_read_kernel_str(name, sizeof(name), (void *)context[0]);
	__u64 step = check_add(check_add(name[0], name[1]), name[2]);
	if (!(__u8)context[2]) {
		drivers_end(context, DRIVER_SLEEP_STEP, step, true, 0);
		return 0;
	}
	struct driver_call *call = drivers_begin(DRIVER_SLEEP_STEP, step);
	if (!call)
		return 0;
	__builtin_memcpy(call->subject, name, sizeof(name));
	return drivers_write(context, call, false, 0);
}

// The tracepoints of runtime power management fire for every request, and most find nothing to do. So only the end is
// written, and only if the device has changed its state or failed to.
PROBE_INLINE int drivers_runtime_status(__u64 address)
{
	const struct device___drivers *device = (void *)address;
	return bpf_core_field_exists(device->power.runtime_status) ? (int)BPF_CORE_READ(device, power.runtime_status)
	                                                           : -1;
}

PROBE_INLINE int drivers_runtime_error(__u64 address)
{
	const struct device___drivers *device = (void *)address;
	return bpf_core_field_exists(device->power.runtime_error) ? BPF_CORE_READ(device, power.runtime_error) : 0;
}

PROBE_INLINE int drivers_runtime_begin(__u64 *context, enum driver_work work, int from)
{
	if (!(context[1] & DRIVERS_RPM_ASYNC) && drivers_runtime_status(context[0]) == from &&
	    !drivers_runtime_error(context[0]))
		drivers_begin_device(work, context[0]);
	return 0;
}

SEC("raw_tp/rpm_return_int")
int drivers_runtime_end(__u64 *context)
{
	int status = drivers_runtime_status(context[0]), error = drivers_runtime_error(context[0]);
	drivers_end(context, DRIVER_RUNTIME_SUSPEND, context[0], error || status == DRIVERS_RPM_SUSPENDED, error);
	drivers_end(context, DRIVER_RUNTIME_RESUME, context[0], error || status == DRIVERS_RPM_ACTIVE, error);
	return 0;
}

SEC("raw_tp/rpm_suspend")
int drivers_suspend(__u64 *context)
{
	return drivers_runtime_begin(context, DRIVER_RUNTIME_SUSPEND, DRIVERS_RPM_ACTIVE);
}

SEC("raw_tp/rpm_resume")
int drivers_resume(__u64 *context)
{
	return drivers_runtime_begin(context, DRIVER_RUNTIME_RESUME, DRIVERS_RPM_SUSPENDED);
}
