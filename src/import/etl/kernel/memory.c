// Page faults, and VirtualAlloc and VirtualFree.
#include "import/etl/kernel/paths.h"
#include "import/etl/kernel/stacks.h"
#include "import/etl/kernel/tasks.h"

enum {
	TRANSITION,
	DEMAND_ZERO,
	PROTECTION
};

enum {
	ALLOCATES,
	FREES
};

enum {
	MEM_COMMIT = 0x1000,
	MEM_RESERVE = 0x2000,
};

static bool read_hard_fault(struct reading *reading)
{
	struct etl *etl = reading->etl;
	const struct etl_record *record = reading->record;
	int64_t duration_ns = take_duration(reading, LONGEST_WAIT_NS), offset = (int64_t)cursor_u64(&reading->in);
	uint64_t address = take_pointer(reading), file = take_pointer(reading);
	int32_t tid = take_id(reading);
	if (reading->in.failed || tid < 0 || offset < 0)
		return false;
	uint32_t thread = etl_find_thread(etl, -1, tid);
	BACKLOG_ADD(&etl->backlog, fault, .time_ns = record->time_ns, .duration_ns = duration_ns, .hard = true,
	            .in_kernel = is_kernel_address(address, record->pointer_size), .cpu = record->cpu, .thread = thread,
	            .address = address, .kind = etl_word(etl, "file"), .path = etl_path_of(etl, file), .offset = offset,
	            .stack = etl_stack_of(etl, record->time_ns, record->cpu, thread, 0));
	return true;
}

static bool read_soft_fault(struct reading *reading)
{
	static const char *const kinds[] = {"transition", "anonymous", "protection"};
	struct etl *etl = reading->etl;
	const struct etl_record *record = reading->record;
	uint64_t address = take_pointer(reading), code = take_pointer(reading);
	if (reading->in.failed)
		return false;
	uint32_t thread = etl_thread(etl, record);
	BACKLOG_ADD(&etl->backlog, fault, .time_ns = record->time_ns, .duration_ns = UNKNOWN_I64,
	            .in_kernel = is_kernel_address(code, record->pointer_size), .cpu = record->cpu, .thread = thread,
	            .address = address, .kind = etl_word(etl, kinds[reading->variant]), .offset = UNKNOWN_I64,
	            .stack = etl_stack_of(etl, record->time_ns, record->cpu, thread, code));
	return true;
}

static bool read_range(struct reading *reading)
{
	struct etl *etl = reading->etl;
	uint64_t address = take_pointer(reading), size = take_pointer(reading);
	int32_t pid = take_id(reading);
	uint32_t flags = cursor_u32(&reading->in);
	if (reading->in.failed || pid < 0 || size > INT64_MAX)
		return false;
	bool frees = reading->variant == FREES;
	if (!frees && !(flags & (MEM_COMMIT | MEM_RESERVE)))
		return true;
	BACKLOG_ADD(&etl->backlog, vm_change, .time_ns = reading->record->time_ns, .duration_ns = UNKNOWN_I64,
	            .thread = etl_find_thread_of(etl, reading->record, pid),
	            .op = etl_word(etl, frees ? "VirtualFree" : "VirtualAlloc"), .old_address = frees ? address : 0,
	            .old_size = frees ? size : 0, .address = frees ? 0 : address, .size = frees ? 0 : size,
	            .kind = frees ? 0 : etl_word(etl, flags & MEM_COMMIT ? "anonymous" : "reserved"),
	            .offset = UNKNOWN_I64, .stack = etl_stack(etl, reading->record));
	return true;
}

static const struct etl_handler handlers[] = {
        {GROUP_MEMORY, 10, 0, "Memory/TransitionFault", read_soft_fault, TRANSITION},
        {GROUP_MEMORY, 11, 0, "Memory/DemandZeroFault", read_soft_fault, DEMAND_ZERO},
        {GROUP_MEMORY, 12, 0, "Memory/CopyOnWrite", read_soft_fault, PROTECTION},
        {GROUP_MEMORY, 13, 0, "Memory/GuardMemory", read_soft_fault, PROTECTION},
        {GROUP_MEMORY, 15, 0, "Memory/AccessViolation", read_soft_fault, PROTECTION},
        {GROUP_MEMORY, 32, 2, "Memory/HardFault", read_hard_fault},
        {GROUP_MEMORY, 98, 2, "Memory/VirtualAlloc", read_range, ALLOCATES},
        {GROUP_MEMORY, 99, 2, "Memory/VirtualFree", read_range, FREES},
};

const struct etl_subject etl_memory_subject = {handlers, COUNT_OF(handlers)};
