// System calls.
#pragma once

// clang-format off
// How a system call or an io_uring request ended.
#define OUTCOME_FIELDS(F, e) \
	F(e, I64,     result,          "The return value, or minus errno") \
	F(e, STRING,  error,           "The name of that errno") \
	F(e, FLAG,    interrupted,     "A signal ended it, and the kernel had yet to choose between EINTR and a restart")

#define FIELDS_syscall(F, e) \
	SPAN_FIELDS(F, e, "a system call") \
	F(e, FLAG,    is_32_bit,       "It came through the 32-bit interface") \
	F(e, THREAD,  thread,          "Caller") \
	F(e, STRING,  name,            "The kernel's name for it") \
	F(e, STACK,   stack,           "The caller's stack") \
	OUTCOME_FIELDS(F, e)
// clang-format on

#define EVENTS_calls(E) E(syscall, LOST_SYSCALLS)
