#pragma once

#include <stdint.h>

// The `cpu` of a sample whose file does not tell it.
#define UNKNOWN_CPU UINT16_MAX
