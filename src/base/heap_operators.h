// C++'s allocating and freeing functions, by the names that the linker knows.
#pragma once

// clang-format off
// The name, and whether the second argument is an alignment.
#define HEAP_NEW_OPERATORS(N) \
	N(_Znwm, false) N(_ZnwmRKSt9nothrow_t, false) \
	N(_Znam, false) N(_ZnamRKSt9nothrow_t, false) \
	N(_ZnwmSt11align_val_t, true) N(_ZnwmSt11align_val_tRKSt9nothrow_t, true) \
	N(_ZnamSt11align_val_t, true) N(_ZnamSt11align_val_tRKSt9nothrow_t, true)

#define HEAP_DELETE_OPERATORS(D) \
	D(_ZdlPv) D(_ZdlPvm) D(_ZdlPvRKSt9nothrow_t) \
	D(_ZdaPv) D(_ZdaPvm) D(_ZdaPvRKSt9nothrow_t) \
	D(_ZdlPvSt11align_val_t) D(_ZdlPvmSt11align_val_t) D(_ZdlPvSt11align_val_tRKSt9nothrow_t) \
	D(_ZdaPvSt11align_val_t) D(_ZdaPvmSt11align_val_t) D(_ZdaPvSt11align_val_tRKSt9nothrow_t)
// clang-format on
