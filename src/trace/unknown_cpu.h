#pragma once

#include <stdint.h>

// The `cpu` of a sample whose file does not tell it. It is the highest that the model lets through.
#define UNKNOWN_CPU (UINT16_MAX - 1)
