// SPDX-License-Identifier: MIT OR GPL-2.0-only
// The processor's own interrupts, which do not pass through irq_handler_entry: each with the start of its tracepoints'
// names, its number, the function that handles it, and whether it may wake a thread other than through a timer.
#pragma once

// One pair of programs serves them all, and is declared for this one.
#define FIRST_VECTOR "call_function_single"

// clang-format off
#define INTERRUPT_VECTORS(V) \
	V(call_function_single, 0xfb, sysvec_call_function_single, true) \
	V(call_function,        0xfc, sysvec_call_function,        true) \
	V(irq_work,             0xf6, sysvec_irq_work,             true) \
	V(local_timer,          0xec, sysvec_apic_timer_interrupt, false) \
	V(reschedule,           0xfd, sysvec_reschedule_ipi,       false) \
	V(x86_platform_ipi,     0xf7, sysvec_x86_platform_ipi,     false) \
	V(thermal_apic,         0xfa, sysvec_thermal,              false) \
	V(threshold_apic,       0xf9, sysvec_threshold,            false) \
	V(deferred_error_apic,  0xf4, sysvec_deferred_error,       false) \
	V(error_apic,           0xfe, sysvec_error_interrupt,      false) \
	V(spurious_apic,        0xff, spurious_interrupt,          false)
// clang-format on
