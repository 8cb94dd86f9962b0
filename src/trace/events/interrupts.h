// Part of trace/events.h: what the kernel runs outside the system calls and faults of threads.
#pragma once

// clang-format off
#define FIELDS_interrupt(F, e) \
	SPAN_FIELDS(F, e, "an interrupt's handler, a timer or a work item") \
	F(e, FLAG,    is_work,      "It is its thread's own job, and takes no time from it") \
	F(e, U16,     cpu,          "CPU that it began on") \
	F(e, THREAD,  thread,       "Thread that it landed on, or the worker") \
	F(e, I64,     own_ns,       "Its CPU time, less that of handlers nested in it") \
	F(e, STRING,  kind,         "irq, nmi, softirq, tasklet, timer, hrtimer or work") \
	F(e, STRING,  name,         "Name of the device, vector, softirq or work queue") \
	F(e, I32,     number,       "Number of the interrupt line, vector or softirq") \
	F(e, STACK,   handler,      "The handler, as a stack of one frame") \
	F(e, STRING,  module,       "Its module, if it has no frame") \
	F(e, STRING,  function,     "Its function, likewise") \
	F(e, STACK,   stack,        "What it interrupted, and then its own frames")

#define EVENTS_interrupts(E) E(interrupt, LOST_INTERRUPTS)
// clang-format on
