// Every event, defined once. A list expands to the struct that writers fill and readers get, and to the descriptor
// that the file carries, so storing and dumping an event need no further code.
//
// Recorders and importers all speak these events. Names here are stored in files: add freely, rename nothing.
// Ids count from 1, without gaps, in the order of definition; 0 means unknown.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/strings.h"

// What a field holds: its name in the file's schema, and its C type.
#define FIELD_KINDS(K) \
	K(U16, uint16_t) \
	K(U32, uint32_t) \
	K(U64, uint64_t) \
	K(I32, int32_t)  /* -1 is unknown */ \
	K(TIME, int64_t) /* nanoseconds from the start of the trace, never negative; always the first field */ \
	K(ID, uint32_t)  /* the id that this event defines */ \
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
	F(e, STRING,  cgroup,       "Control group path")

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
	F(e, STRING,  name,         "Name")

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
	F(e, STACK,   stack,        "Its stack")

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
	F(e, STACK,   stack,        "The waker's stack; in an interrupt, the interrupt's frames alone")

#define FIELDS_mark(F, e) \
	F(e, TIME,    time_ns,      "Somebody puts a note in the recording") \
	F(e, STRING,  text,         "What it says")

// Each event, and whether it is something that happened (counted as an event) or describes the trace.
#define EVENTS(E) \
	E(string, false) E(fact, false) E(binary, false) E(frame, false) E(stack, false) E(symbol, false) \
	E(naming, false) E(jit_code, false) \
	E(process, true) E(process_name, true) E(process_end, true) \
	E(thread, true) E(thread_name, true) E(thread_end, true) E(mapping, true) \
	E(sample, true) E(thread_state, true) E(switch, true) E(wakeup, true) E(mark, true) \
	E(lost, false) E(checkpoint, false)
// clang-format on

enum {
	LOST_SAMPLES = 1,
	LOST_SWITCHES = 2,
	LOST_PROCESSES = 4,
	LOST_MAPPINGS = 8
};

#define DECLARE_KIND(kind, type) KIND_##kind,
enum field_kind {
	FIELD_KINDS(DECLARE_KIND) KIND_COUNT
};
#define DECLARE_KIND_TYPE(kind, type) typedef type field_##kind;
FIELD_KINDS(DECLARE_KIND_TYPE)

#define DECLARE_EVENT_ID(event, counted) EVENT_##event,
enum event_id {
	EVENTS(DECLARE_EVENT_ID) EVENT_COUNT
};

// struct sample_event, struct switch_event and so on.
#define DECLARE_MEMBER(event, kind, name, about) field_##kind name;
#define DECLARE_EVENT(event, counted) \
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
};

struct kind_info {
	const char *name;
	uint8_t size;
};

extern const struct event_type event_types[EVENT_COUNT];
extern const struct kind_info field_kinds[KIND_COUNT];

// The name of an enumeration's value, such as "sleeping"; NULL if it is unknown.
const char *field_label(enum field_kind kind, unsigned value);
