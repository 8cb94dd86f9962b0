// The names of system calls, by their numbers in 64-bit and 32-bit programs.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// A string constant, or NULL if no call is known to have the number.
const char *call_name(bool is_32_bit, uint32_t number);
