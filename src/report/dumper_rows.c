#include "report/dumper_rows.h"

#include <stddef.h>

#include "report/fields.h"

#define GETTER(name, type, expression) \
	static int64_t name(const struct model *model, const void *row) \
	{ \
		const struct type##_event *event = row; \
		(void)model; \
		return (int64_t)(expression); \
	} \
	struct model
#define TEST(name, type, expression) \
	static bool name(const void *row) \
	{ \
		const struct type##_event *event = row; \
		return (expression); \
	} \
	struct model

TEST(process_existed, process, event->origin == ORIGIN_EXISTING);
TEST(process_began, process, event->origin != ORIGIN_EXISTING);
TEST(thread_existed, thread, event->origin == ORIGIN_EXISTING);
TEST(thread_began, thread, event->origin != ORIGIN_EXISTING);
TEST(mapping_existed, mapping, !event->time_ns);
TEST(mapping_began, mapping, event->time_ns && event->binary);
TEST(is_finished, syscall, !event->unfinished);
TEST(is_request, disk_io, event->is_request);
TEST(is_completed, disk_io, event->is_request && !event->unfinished && !event->end_unseen);
TEST(is_hard, fault, event->hard);
TEST(allocates_range, vm_change, event->size);
TEST(frees_range, vm_change, event->old_size);
TEST(frees_block, heap_change, event->frees);
TEST(allocates_block, heap_change, !event->frees);
TEST(is_instant, event, event->duration_ns < 0);
TEST(lasts, event, event->duration_ns >= 0);
TEST(has_ended, event, event->duration_ns >= 0 && !event->unfinished);

GETTER(ended_parent, process_end, model_process(model, event->process)->parent_pid);
GETTER(ended_session, process_end, model_process(model, event->process)->session_id);
GETTER(ended_command, process_end, model_process(model, event->process)->command_line);
GETTER(exit_status, process_end, event->signal > 0 ? 128LL + event->signal : MAX(event->exit_code, 0));
GETTER(mapping_end, mapping, event->address + event->size);
GETTER(mapping_path, mapping, model_binary(model, event->binary)->path ?: model_binary(model, event->binary)->name);
GETTER(range_end, vm_change, event->address + event->size);
GETTER(old_range_end, vm_change, event->old_address + event->old_size);
GETTER(in_interrupt, wakeup, event->context > CONTEXT_THREAD);
GETTER(service_time, disk_io,
       event->queue_ns < 0 || event->duration_ns < 0 ? MISSING : event->duration_ns - event->queue_ns);
// The rows for the start and end of a request are paired by IrpPtr, which here is the start in nanoseconds.
GETTER(start_time, syscall, event->time_ns - MIN(MAX(event->duration_ns, 0), MAX(event->time_ns, 0)));

static const char *const old_states[UINT8_MAX + 1] = {
        [STATE_RUNNING] = "Running", [STATE_READY] = "Ready",     [STATE_SLEEPING] = "Waiting",
        [STATE_BLOCKED] = "Waiting", [STATE_IDLE] = "Waiting",    [STATE_STOPPED] = "Waiting",
        [STATE_DEAD] = "Terminated", [STATE_NEW] = "Initialized",
};
static const char *const wait_reasons[UINT8_MAX + 1] = {
        [STATE_RUNNING] = "Executive", [STATE_READY] = "WrPreempted", [STATE_SLEEPING] = "UserRequest",
        [STATE_BLOCKED] = "Executive", [STATE_IDLE] = "WrQueue",      [STATE_STOPPED] = "Suspended",
        [STATE_DEAD] = "WrTerminated",
};

// clang-format off
#define OFFSET(type, member) offsetof(struct type##_event, member)
#define CELL(heading, width, shape, type, member) \
	{heading, width, DUMPER_##shape, OFFSET(type, member), sizeof(((struct type##_event *)0)->member)}
#define GOT(heading, width, shape, getter) {heading, width, DUMPER_##shape, .get = getter}
#define FIXED(heading, text) {heading, .fixed = text}
#define NO_NUMBER(heading) FIXED(heading, "-1")
#define NO_FLAGS(heading) FIXED(heading, "0x00000000")
#define NO_POINTER(heading) FIXED(heading, "0x0000000000000000")
#define PROCESS(type, member) CELL(PROCESS_HEADING, PROCESS_WIDTH, PROCESS, type, member)
#define THREAD_AS(process, thread, type, member) \
	CELL(process, PROCESS_WIDTH, THREAD_PROCESS, type, member), CELL(thread, 10, TID, type, member)
#define THREAD(type, member) THREAD_AS(PROCESS_HEADING, "ThreadID", type, member)
#define CPU(type) CELL("CPU", 3, NUMBER, type, cpu)
#define ELAPSED(type) CELL("ElapsedTime", 0, MICROSECONDS, type, duration_ns)
#define IRP_AT_START CELL("IrpPtr", 18, HEX, syscall, time_ns)
#define IRP_AT_END GOT("IrpPtr", 18, HEX, start_time)
#define CELLS(name, ...) static const struct dumper_cell name[] = {__VA_ARGS__, {0}}

#define AFTER_COMMAND FIXED("Package Full Name", "\"\""), FIXED("Package Relative Application Id", "\"\"")
#define BEFORE_COMMAND NO_POINTER("DirectoryTableBase"), NO_FLAGS("Flags"), FIXED("UserSid", "Unknown")
CELLS(process_start, PROCESS(process, id), CELL("ParentPID", 10, NUMBER, process, parent_pid),
      CELL("SessionID", 9, NUMBER, process, session_id), CELL("UniqueKey", 18, HEX, process, id), BEFORE_COMMAND,
      CELL("Command Line", 0, STRING, process, command_line), AFTER_COMMAND);
CELLS(process_end, PROCESS(process_end, process), GOT("ParentPID", 10, NUMBER, ended_parent),
      GOT("SessionID", 9, NUMBER, ended_session), CELL("UniqueKey", 18, HEX, process_end, process),
      GOT("Status", 10, HEX, exit_status), BEFORE_COMMAND, GOT("Command Line", 0, NAME, ended_command), AFTER_COMMAND);

#define THREAD_REST \
	NO_POINTER("StackBase"), NO_POINTER("StackLimit"), NO_POINTER("UsrStkBase"), NO_POINTER("UsrStkLmt"), \
	NO_POINTER("TebBase"), NO_FLAGS("SubProcessTag"), NO_NUMBER("BasePri"), NO_NUMBER("PagePri"), \
	NO_NUMBER("IoPri"), NO_FLAGS("Flags"), FIXED("Image!Function", UNKNOWN_NAME "!" UNKNOWN_NAME)
CELLS(thread_start, THREAD(thread, id), THREAD_REST);
CELLS(thread_end, THREAD(thread_end, thread), THREAD_REST);
CELLS(first_name, THREAD(thread, id), CELL("ThreadName", 0, STRING, thread, name));
CELLS(later_name, THREAD(thread_name, thread), CELL("ThreadName", 0, STRING, thread_name, name));
CELLS(image, PROCESS(mapping, process), CELL("BaseAddr", 18, HEX, mapping, address), GOT("EndAddr", 18, HEX, mapping_end),
      NO_FLAGS("Checksum"), NO_FLAGS("TimeDateStamp"), NO_POINTER("DefaultBase"), GOT("FileName", 0, NAME, mapping_path),
      NO_NUMBER("Relocated"), GOT("NT FileName", 0, NAME, mapping_path));

CELLS(sample, THREAD(sample, thread), CELL("PrgrmCtr", 18, ADDRESS, sample, stack), CPU(sample),
      FIXED("ThreadStartImage!Function", UNKNOWN_NAME "!" UNKNOWN_NAME),
      CELL("Image!Function", 0, FUNCTION, sample, stack), FIXED("Count", "1"), FIXED("SampledProfile type", "Unbatched"));
CELLS(context_switch, THREAD_AS("New " PROCESS_HEADING, "New TID", switch, next),
      CELL("NPri", 4, NUMBER, noted_switch, new_priority), NO_NUMBER("NQnt"),
      CELL("TmSinceLast", 0, MICROSECONDS, noted_switch, since_last_ns),
      CELL("WaitTime", 0, MICROSECONDS, noted_switch, ready_ns),
      THREAD_AS("Old " PROCESS_HEADING, "Old TID", switch, prev), CELL("OPri", 4, NUMBER, noted_switch, old_priority),
      NO_NUMBER("OQnt"), {"OldState", 15, DUMPER_WORD, OFFSET(switch, state), 1, .words = old_states},
      {"Wait Reason", 16, DUMPER_WORD, OFFSET(switch, state), 1, .words = wait_reasons}, FIXED("Swapable", "NonSwap"),
      CELL("InSwitchTime", 0, MICROSECONDS, noted_switch, ran_ns), CPU(switch), NO_NUMBER("IdealProc"),
      NO_NUMBER("OldRemQnt"), NO_NUMBER("NewPriDecr"), NO_NUMBER("PrevCState"));
CELLS(wakeup, THREAD(wakeup, thread), THREAD_AS("Rdy " PROCESS_HEADING, "Rdy TID", wakeup, wakee),
      FIXED("AdjustReason", "Unwait"), FIXED("AdjustIncrement", "0"), CPU(wakeup), GOT("InDPC", 0, NUMBER, in_interrupt));

#define SERVICE CELL("ServiceAddr", 18, ADDRESS, interrupt, handler), CELL("Image!Function", 0, HANDLER, interrupt, handler)
CELLS(interrupt, CELL("ElapsedTime", 0, MICROSECONDS, interrupt, own_ns), CPU(interrupt),
      CELL("Vector", 0, NUMBER, interrupt, number), NO_NUMBER("MessageIndex"), NO_FLAGS("Status"), SERVICE);
CELLS(deferred, CELL("ElapsedTime", 0, MICROSECONDS, interrupt, own_ns), CPU(interrupt), SERVICE);
CELLS(call_start, THREAD(syscall, thread), NO_POINTER("ServiceAddr"), CELL("Image!Function", 0, STRING, syscall, name));
CELLS(call_end, THREAD(syscall, thread), CELL("Status", 10, HEX, syscall, result));

#define DISK_REST \
	ELAPSED(disk_io), CELL("DiskNum", 0, STRING, disk_io, disk), NO_FLAGS("IrpFlags"), \
	GOT("DiskSvcTime", 0, MICROSECONDS, service_time), CELL("I/O Pri", 0, STRING, disk_io, priority)
CELLS(disk_start, THREAD(disk_io, thread), IRP_AT_START);
CELLS(disk_transfer, THREAD(disk_io, thread), IRP_AT_END, CELL("ByteOffset", 14, HEX, disk_io, offset),
      CELL("IOSize", 10, HEX, disk_io, size), DISK_REST, NO_NUMBER("VolSnap"), NO_POINTER("FileObject"),
      CELL("FileName", 0, STRING, disk_io, path));
CELLS(disk_flush, THREAD(disk_io, thread), IRP_AT_END, DISK_REST);

#define FILE_THREADS \
	THREAD(file_operation, thread), THREAD_AS("LoggingProcessName ( PID)", "LoggingThreadID", file_operation, thread), \
	NO_NUMBER("CPU")
CELLS(file_start, FILE_THREADS, IRP_AT_START, NO_POINTER("FileObject"), CELL("ByteOffset", 14, HEX, file_operation, offset),
      CELL("Size", 10, HEX, file_operation, size), NO_FLAGS("Flags"), NO_FLAGS("ExtraFlags"), NO_NUMBER("Priority"),
      CELL("FileName", 0, STRING, file_operation, path), CELL("ParsedFlags", 0, STRING, file_operation, flags));
CELLS(file_end, FILE_THREADS, IRP_AT_END, NO_POINTER("FileObject"), ELAPSED(file_operation),
      CELL("Status", 10, HEX, file_operation, result), CELL("ExtraInfo", 10, HEX, file_operation, size),
      CELL("Type", 8, STRING, file_operation, op), CELL("FileName", 0, STRING, file_operation, path));

CELLS(hard_fault, THREAD(fault, thread), CELL("VirtualAddr", 18, HEX, fault, address),
      CELL("ByteOffset", 14, HEX, fault, offset), NO_FLAGS("IOSize"), ELAPSED(fault), NO_POINTER("FileObject"),
      CELL("FileName", 0, STRING, fault, path), CELL("Hardfaulted Address Information", 0, STRING, fault, kind));
CELLS(page_fault, THREAD(fault, thread), CELL("VirtualAddr", 18, HEX, fault, address),
      CELL("PrgrmCtr", 18, ADDRESS, fault, stack), CELL("Type", 10, STRING, fault, kind),
      CELL("Image!Function", 0, FUNCTION, fault, stack));
CELLS(range_start, CELL(PROCESS_HEADING, PROCESS_WIDTH, THREAD_PROCESS, vm_change, thread),
      CELL("BaseAddr", 18, HEX, vm_change, address), GOT("EndAddr", 18, HEX, range_end),
      CELL("Flags", 0, STRING, vm_change, kind));
CELLS(range_free, CELL(PROCESS_HEADING, PROCESS_WIDTH, THREAD_PROCESS, vm_change, thread),
      CELL("BaseAddr", 18, HEX, vm_change, old_address), GOT("EndAddr", 18, HEX, old_range_end),
      CELL("Flags", 0, STRING, vm_change, op));
#define BLOCK THREAD(heap_change, thread), NO_POINTER("HeapHandle"), CELL("Address", 18, HEX, heap_change, address)
CELLS(block_start, BLOCK, CELL("Size", 10, HEX, heap_change, size), CELL("Source", 0, STRING, heap_change, op));
CELLS(block_free, BLOCK, CELL("Source", 0, STRING, heap_change, op));

CELLS(transfer, CELL(PROCESS_HEADING, PROCESS_WIDTH, THREAD_PROCESS, network, thread),
      CELL("Transfer Size", 0, NUMBER, network, size), CELL("Remote IPv4 Addr", 0, STRING, network, remote_host),
      CELL("Remote IPv4 Port", 0, NUMBER, network, remote_port), CELL("Local IPv4 Addr", 0, HOST, network, local),
      CELL("Local IPv4 Port", 0, NUMBER, network, local_port));
CELLS(mark, CELL("Label", 0, STRING, mark, text));
CELLS(generic, THREAD(event, thread), CPU(event), FIXED("etw:ActivityId", ""), FIXED("etw:Related ActivityId", ""),
      FIXED("etw:UserSid", ""), FIXED("etw:SessionId", ""), CELL("Subject", 0, STRING, event, subject),
      CELL("Fields", 0, TEXT, event, fields));

#define IF(type, member, list) .word_offset = OFFSET(type, member), .words = list
#define STACK(type) .thread_offset = OFFSET(type, thread), .stack_offset = OFFSET(type, stack)
#define DISK_START(name, word) \
	{name, EVENT_disk_io, disk_start, IF(disk_io, op, word), is_request, STACK(disk_io), .at_start = true}
#define FILE_START(name, list) \
	{name, EVENT_file_operation, file_start, IF(file_operation, op, list), STACK(file_operation), .at_start = true}
#define TRANSFER(name, protocol_name, word) \
	{name, EVENT_network, transfer, IF(network, op, word), .also_offset = OFFSET(network, protocol), \
	 .also = protocol_name, STACK(network)}

const struct dumper_row dumper_rows[] = {
	{"P-Start", EVENT_process, process_start, .when = process_began},
	{"P-DCStart", EVENT_process, process_start, .when = process_existed},
	{"P-End", EVENT_process_end, process_end},
	{"T-Start", EVENT_thread, thread_start, .when = thread_began},
	{"T-DCStart", EVENT_thread, thread_start, .when = thread_existed},
	{"T-End", EVENT_thread_end, thread_end},
	{"ThreadName", EVENT_thread, first_name},
	{"ThreadName", EVENT_thread_name, later_name},
	{"I-Start", EVENT_mapping, image, .when = mapping_began},
	{"I-DCStart", EVENT_mapping, image, .when = mapping_existed},
	{"SampledProfile", EVENT_sample, sample, STACK(sample)},
	{"CSwitch", EVENT_switch, context_switch, .thread_offset = OFFSET(switch, next),
	 .stack_offset = OFFSET(noted_switch, new_stack)},
	{"ReadyThread", EVENT_wakeup, wakeup, STACK(wakeup)},
	{"Interrupt", EVENT_interrupt, interrupt, IF(interrupt, kind, "irq nmi hrtimer"), STACK(interrupt)},
	{"DPC", EVENT_interrupt, deferred, IF(interrupt, kind, "softirq tasklet"), STACK(interrupt)},
	{"DPCTmr", EVENT_interrupt, deferred, IF(interrupt, kind, "timer"), STACK(interrupt)},
	{"SysCallEnter", EVENT_syscall, call_start, STACK(syscall), .at_start = true},
	{"SysCallExit", EVENT_syscall, call_end, .when = is_finished},
	DISK_START("DiskReadInit", "read"),
	DISK_START("DiskWriteInit", "write"),
	DISK_START("DiskFlushInit", "flush"),
	{"DiskRead", EVENT_disk_io, disk_transfer, IF(disk_io, op, "read"), is_completed},
	{"DiskWrite", EVENT_disk_io, disk_transfer, IF(disk_io, op, "write"), is_completed},
	{"DiskFlush", EVENT_disk_io, disk_flush, IF(disk_io, op, "flush"), is_completed},
	FILE_START("FileIoCreate", "open mkdir mknod link symlink"),
	FILE_START("FileIoClose", "close"),
	FILE_START("FileIoRead", "read"),
	FILE_START("FileIoWrite", "write"),
	FILE_START("FileIoFlush", "sync"),
	FILE_START("FileIoDelete", "delete"),
	FILE_START("FileIoRename", "rename"),
	FILE_START("FileIoDirEnum", "list"),
	FILE_START("FileIoQueryInfo", "stat access readlink"),
	FILE_START("FileIoSetInfo", "truncate allocate chmod chown touch lock"),
	{"FileIoOpEnd", EVENT_file_operation, file_end, .when = is_finished},
	{"HardFault", EVENT_fault, hard_fault, .when = is_hard},
	{"PageFault", EVENT_fault, page_fault, STACK(fault)},
	{"VirtualFree", EVENT_vm_change, range_free, .when = frees_range, STACK(vm_change)},
	{"VirtualAlloc", EVENT_vm_change, range_start, .when = allocates_range, STACK(vm_change)},
	{"HeapAlloc", EVENT_heap_change, block_start, IF(heap_change, op, "malloc calloc aligned new"), allocates_block,
	 STACK(heap_change)},
	{"HeapRealloc", EVENT_heap_change, block_start, IF(heap_change, op, "realloc"), allocates_block, STACK(heap_change)},
	{"HeapFree", EVENT_heap_change, block_free, .when = frees_block},
	TRANSFER("TcpSend", "tcp", "send"),
	TRANSFER("TcpRecv", "tcp", "receive"),
	TRANSFER("UdpSend", "udp", "send"),
	TRANSFER("UdpRecv", "udp", "receive"),
	{"Mark", EVENT_mark, mark},
	{"Provider/Task/win:Info", EVENT_event, generic, .when = is_instant, STACK(event), .named_by_event = true},
	{"Provider/Task/win:Start", EVENT_event, generic, .when = lasts, STACK(event), true, .named_by_event = true},
	{"Provider/Task/win:Stop", EVENT_event, generic, .when = has_ended, .named_by_event = true},
	{0},
};
// clang-format on
