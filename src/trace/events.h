// Every event, defined once. A list expands to the struct that writers fill and readers get, and to the descriptor
// that the file carries, so storing and dumping an event need no further code.
//
// Recorders and importers all speak these events. Names here are stored in files: add freely, rename nothing.
// Ids count from 1, without gaps, in the order of definition; 0 means unknown.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/strings.h"
#include "trace/events/calls.h"
#include "trace/events/disk.h"
#include "trace/events/faults.h"
#include "trace/events/files.h"
#include "trace/events/generic.h"
#include "trace/events/heap.h"
#include "trace/events/interrupts.h"
#include "trace/events/network.h"
#include "trace/events/power.h"
#include "trace/events/scheduling.h"
#include "trace/events/vm.h"

// What a field holds: its name in the file's schema, and its C type.
#define FIELD_KINDS(K) \
	K(U16, uint16_t) \
	K(U32, uint32_t) \
	K(U64, uint64_t) \
	K(I32, int32_t) /* -1 is unknown */ \
	K(I64, int64_t) /* UNKNOWN_I64 is unknown */ \
	K(FLAG, uint8_t) \
	K(LENGTH, int64_t) /* nanoseconds that end at the event's time; UNKNOWN_I64 if the start was not seen */ \
	K(TIME, int64_t)   /* nanoseconds from the start of the trace, never negative; always the first field */ \
	K(ID, uint32_t)    /* the id that this event defines */ \
	K(ADDRESS, uint64_t) \
	K(TEXT, struct string) /* bytes stored in the event itself */ \
	K(STRING, uint32_t) \
	K(PROCESS, uint32_t) \
	K(THREAD, uint32_t) \
	K(BINARY, uint32_t) \
	K(FRAME, uint32_t) \
	K(STACK, uint32_t) \
	K(STATE, uint8_t)   /* enum thread_state */ \
	K(CONTEXT, uint8_t) /* enum waker_context */ \
	K(ORIGIN, uint8_t)  /* enum origin */ \
	K(CODE, uint8_t)    /* enum code_kind */ \
	K(DETAIL, uint8_t)  /* enum name_detail */

#define UNKNOWN_I64 INT64_MIN

enum thread_state {
	STATE_UNKNOWN,
	STATE_RUNNING,
	STATE_READY,    // preempted, or yielded
	STATE_SLEEPING, // S
	STATE_BLOCKED,  // D: uninterruptible
	STATE_IDLE,     // I: a kernel thread with no work, or parked
	STATE_STOPPED,  // T: by a signal or a debugger
	STATE_DEAD,     // its last switch
	STATE_NEW,      // created, and not yet run
};

enum waker_context {
	CONTEXT_UNKNOWN,
	CONTEXT_THREAD,
	CONTEXT_IRQ,
	CONTEXT_SOFTIRQ,
	CONTEXT_TIMER
};

// How a process or thread came into the trace.
enum origin {
	ORIGIN_UNKNOWN,
	ORIGIN_EXISTING,
	ORIGIN_FORK,
	ORIGIN_EXEC
};

enum code_kind {
	CODE_UNKNOWN,
	CODE_ELF,
	CODE_KERNEL,
	CODE_JIT
};

// The best source of names that was found for a binary.
enum name_detail {
	DETAIL_NONE,
	DETAIL_EXPORTS,
	DETAIL_SYMBOLS,
	DETAIL_LINES
};

// Thread 1 is every CPU's idle task, and stack 1 is the root of every stack whose outer frames are missing. No event
// defines either, so those ids count from 2.
enum {
	THREAD_IDLE = 1,
	STACK_INCOMPLETE = 1
};

// clang-format off
// An event that lasts starts with these. It is stored when it ends, so that each type is in time order.
#define SPAN_FIELDS(F, e, what) \
	F(e, TIME,    time_ns,      "End of " what) \
	F(e, LENGTH,  duration_ns,  "How long it took") \
	F(e, FLAG,    unfinished,   "The trace ended first")

#define FIELDS_string(F, e) \
	F(e, ID,      id,           "String") \
	F(e, TEXT,    text,         "Any bytes but zero; not always UTF-8")

#define FIELDS_fact(F, e) \
	F(e, STRING,  name,         "A fact about the recording; a later one replaces an earlier one") \
	F(e, STRING,  value,        "Its value")

#define FIELDS_checkpoint(F, e) \
	F(e, TIME,    time_ns,      "Every event up to here has been written; the last one is the end of the trace") \
	F(e, U64,     lost_stacks,  "Events so far that were kept without a stack that they should have") \
	F(e, U64,     cpu_ns,       "CPU time that the recorder has used so far")

#define FIELDS_lost(F, e) \
	F(e, TIME,    time_ns,      "Start of a stretch in which events were dropped") \
	F(e, U64,     duration_ns,  "Its length") \
	F(e, I32,     cpu,          "CPU whose events were dropped") \
	F(e, U64,     count,        "How many; 0 if that is unknown") \
	F(e, U32,     affects,      "What may be among them: LOST_ bits") \
	F(e, STRING,  reason,       "Why")

#define FIELDS_process(F, e) \
	F(e, TIME,    time_ns,      "A program run begins; 0 if it was already there") \
	F(e, ID,      id,           "Process") \
	F(e, ORIGIN,  origin,       "How it began") \
	F(e, I32,     pid,          "Process id in the recorder's PID namespace") \
	F(e, I32,     parent_pid,   "Its parent's") \
	F(e, PROCESS, creator,      "The run that forked it or that it replaced by exec; for an existing one, its parent") \
	F(e, STRING,  name,         "Program name") \
	F(e, STRING,  command_line, "Arguments, quoted as for a shell") \
	F(e, STRING,  cgroup,       "Control group path") \
	F(e, U64,     identity,     "With the pid, the same for this run in every trace of one boot; 0 if unknown") \
	F(e, I32,     session_id,   "Its session, on Windows")

#define FIELDS_process_name(F, e) \
	F(e, TIME,    time_ns,      "A process renames itself") \
	F(e, PROCESS, process,      "Process") \
	F(e, STRING,  name,         "New name")

#define FIELDS_process_end(F, e) \
	F(e, TIME,    time_ns,      "A program run ends; with neither code nor signal, by exec") \
	F(e, PROCESS, process,      "Process") \
	F(e, I32,     exit_code,    "Exit status") \
	F(e, I32,     signal,       "Signal that killed it")

#define FIELDS_thread(F, e) \
	F(e, TIME,    time_ns,      "A thread begins; 0 if it was already there") \
	F(e, ID,      id,           "Thread") \
	F(e, ORIGIN,  origin,       "How it began") \
	F(e, PROCESS, process,      "Its process") \
	F(e, I32,     tid,          "Thread id in the recorder's PID namespace") \
	F(e, STRING,  name,         "Name") \
	F(e, U64,     identity,     "With its process and tid, the same in every trace of one boot; 0 if unknown")

#define FIELDS_thread_name(F, e) \
	F(e, TIME,    time_ns,      "A thread is renamed") \
	F(e, THREAD,  thread,       "Thread") \
	F(e, STRING,  name,         "New name")

#define FIELDS_thread_end(F, e) \
	F(e, TIME,    time_ns,      "A thread starts to exit, and may run on in the kernel until its last switch") \
	F(e, THREAD,  thread,       "Thread")

#define FIELDS_binary(F, e) \
	F(e, ID,      id,           "A program, library, kernel, kernel module, or one process's generated code") \
	F(e, CODE,    kind,         "Kind of code") \
	F(e, STRING,  name,         "Module name shown in stacks") \
	F(e, STRING,  path,         "Path as the process saw it") \
	F(e, STRING,  build_id,     "Build id in hex")

#define FIELDS_mapping(F, e) \
	F(e, TIME,    time_ns,      "Code is mapped, replacing what it overlaps") \
	F(e, PROCESS, process,      "Process; 0 for the kernel") \
	F(e, BINARY,  binary,       "What was mapped") \
	F(e, ADDRESS, address,      "Start") \
	F(e, U64,     size,         "Length in bytes") \
	F(e, U64,     offset,       "Offset in the file")

#define FIELDS_frame(F, e) \
	F(e, ID,      id,           "A place in code; for a caller, one byte before the return address") \
	F(e, BINARY,  binary,       "Binary") \
	F(e, ADDRESS, address,      "As linked; from the module's start in the kernel; as run in generated or unknown code")

#define FIELDS_stack(F, e) \
	F(e, ID,      id,           "A stack: another stack plus one inner frame") \
	F(e, STACK,   parent,       "The callers, with a lower id; 0 at the thread's entry, 1 if they are missing") \
	F(e, FRAME,   frame,        "Innermost frame")

#define FIELDS_symbol(F, e) \
	F(e, FRAME,   frame,        "Frame") \
	F(e, U16,     depth,        "0 for the real function, which replaces earlier names; then each call inlined in it") \
	F(e, STRING,  function,     "Function, demangled") \
	F(e, STRING,  file,         "Source file") \
	F(e, U32,     line,         "Line in that function; 0 if unknown")

#define FIELDS_naming(F, e) \
	F(e, BINARY,  binary,       "A binary whose frames have all been named as well as the recorder could") \
	F(e, DETAIL,  detail,       "The best source of names that it found")

#define FIELDS_jit_code(F, e) \
	F(e, TIME,    time_ns,      "Generated code gets a name, from then on; at equal times the later event wins") \
	F(e, BINARY,  binary,       "Generated code of one process") \
	F(e, ADDRESS, address,      "Start") \
	F(e, U64,     size,         "Length in bytes") \
	F(e, STRING,  function,     "Name")

#define FIELDS_sample(F, e) \
	F(e, TIME,    time_ns,      "A CPU sample") \
	F(e, U16,     cpu,          "CPU") \
	F(e, THREAD,  thread,       "Thread that was running") \
	F(e, U32,     weight_ns,    "CPU time that the sample stands for") \
	F(e, STACK,   stack,        "Its stack") \
	F(e, FLAG,    in_interrupt, "A recorded interrupt was running, on top of that thread")

#define FIELDS_thread_state(F, e) \
	F(e, TIME,    time_ns,      "What a thread is doing as it comes into the trace, or turns up on a CPU") \
	F(e, U16,     cpu,          "CPU that it last ran on") \
	F(e, THREAD,  thread,       "Thread") \
	F(e, STATE,   state,        "State; void after the thread's first switch or wake-up, unless it has run") \
	F(e, STACK,   stack,        "Where it had stopped") \
	F(e, U64,     ran_ns,       "If its switch-in was not reported, its CPU time since, by the kernel's count")

#define FIELDS_switch(F, e) \
	F(e, TIME,    time_ns,      "A CPU changes thread") \
	F(e, U16,     cpu,          "CPU") \
	F(e, THREAD,  prev,         "Thread that leaves; 0 if outside the recording's scope") \
	F(e, THREAD,  next,         "Thread that arrives; 0 if outside the recording's scope") \
	F(e, STATE,   state,        "State that the leaving thread is in") \
	F(e, STACK,   stack,        "Where it stopped")

#define FIELDS_wakeup(F, e) \
	F(e, TIME,    time_ns,      "A thread is woken, perhaps before it has left its CPU") \
	F(e, U16,     cpu,          "CPU that the waker ran on") \
	F(e, THREAD,  wakee,        "Thread that is woken") \
	F(e, THREAD,  thread,       "Thread on that CPU: the waker only if the context is a thread") \
	F(e, CONTEXT, context,      "What woke it") \
	F(e, STACK,   stack,        "The waker's stack; in an interrupt, the interrupt's frames alone") \
	F(e, FLAG,    by_sender,    "A softirq delivered a packet that the thread on that CPU had just sent")

#define FIELDS_mark(F, e) \
	F(e, TIME,    time_ns,      "Somebody puts a note in the recording") \
	F(e, STRING,  text,         "What it says")

#define FIELDS_counter(F, e) \
	F(e, TIME,    time_ns,      "A reading, which holds until the next of the same name, CPU and process") \
	F(e, STRING,  name,         "What was read") \
	F(e, I64,     value,        "The reading") \
	F(e, STRING,  unit,         "Its unit") \
	F(e, I32,     cpu,          "CPU, if it is about one") \
	F(e, PROCESS, process,      "Process, if it is about one") \
	F(e, U64,     real,         "If `value` had to be rounded, the bits of the reading as a double; else 0")

// What a loss can affect: its bit, which files store, and the tables that may then lack rows.
#define LOSSES(L) \
	L(SAMPLES, 0, "samples") L(SWITCHES, 1, "switches") L(PROCESSES, 2, "processes,threads") \
	L(MAPPINGS, 3, "modules") L(MARKS, 4, "marks") L(INTERRUPTS, 5, "interrupts") L(SYSCALLS, 6, "syscalls") \
	L(DISK, 7, "disk_io") L(FILES, 8, "file_io,config_access") L(FAULTS, 9, "faults") L(VM, 10, "vm") \
	L(NETWORK, 11, "network") L(IPC, 12, "ipc") L(COUNTERS, 13, "counters") L(EVENTS, 14, "events") \
	L(POWER, 15, "cpu_idle") L(HEAP, 16, "heap") L(HEAP_PART, 17, "heap")

// Each event. One that happened counts as an event and says what losing it affects; one that describes the trace has 0.
#define EVENTS(E) \
	E(string, 0) E(fact, 0) E(binary, 0) E(frame, 0) E(stack, 0) E(symbol, 0) E(naming, 0) E(jit_code, 0) \
	E(process, LOST_PROCESSES) E(process_name, LOST_PROCESSES) E(process_end, LOST_PROCESSES) \
	E(thread, LOST_PROCESSES) E(thread_name, LOST_PROCESSES) E(thread_end, LOST_PROCESSES) \
	E(mapping, LOST_MAPPINGS) E(sample, LOST_SAMPLES) \
	E(thread_state, LOST_SWITCHES) E(switch, LOST_SWITCHES) E(wakeup, LOST_SWITCHES) \
	E(mark, LOST_MARKS) E(counter, LOST_COUNTERS) \
	EVENTS_scheduling(E) EVENTS_interrupts(E) EVENTS_calls(E) EVENTS_disk(E) EVENTS_files(E) EVENTS_faults(E) \
	EVENTS_vm(E) EVENTS_heap(E) EVENTS_network(E) EVENTS_power(E) EVENTS_generic(E) \
	E(lost, 0) E(checkpoint, 0)
// clang-format on

#define DECLARE_LOSS(name, bit, tables) LOST_##name = 1 << (bit),
enum {
	LOSSES(DECLARE_LOSS)
};

#define DECLARE_KIND(kind, type) KIND_##kind,
enum field_kind {
	FIELD_KINDS(DECLARE_KIND) KIND_COUNT
};
#define DECLARE_KIND_TYPE(kind, type) typedef type field_##kind;
FIELD_KINDS(DECLARE_KIND_TYPE)

#define DECLARE_EVENT_ID(event, affects) EVENT_##event,
enum event_id {
	EVENTS(DECLARE_EVENT_ID) EVENT_COUNT
};

// struct sample_event, struct switch_event and so on.
#define DECLARE_MEMBER(event, kind, name, about) field_##kind name;
#define DECLARE_EVENT(event, affects) \
	struct event##_event { \
		FIELDS_##event(DECLARE_MEMBER, event) \
	};
EVENTS(DECLARE_EVENT)

struct event_field {
	const char *name;
	enum field_kind kind;
	uint16_t offset; // in the event's struct
	const char *about;
};

struct event_type {
	const char *name;
	bool counted;
	uint16_t size; // of the event's struct
	uint16_t field_count;
	const struct event_field *fields;
	uint32_t affects; // LOST_ bits
};

struct kind_info {
	const char *name;
	uint8_t size;
};

extern const struct event_type event_types[EVENT_COUNT];
extern const struct kind_info field_kinds[KIND_COUNT];

// Makes every field of an event unknown, or some values of one field.
void event_clear(const struct event_type *type, void *event);
void field_set_unknown(enum field_kind kind, size_t count, void *values);

// The name of an enumeration's value, such as "sleeping"; NULL if it is unknown.
const char *field_label(enum field_kind kind, unsigned value);
