// What every unit test includes: cmocka, seeded random numbers and scratch files.
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

// cmocka's fail() would hide the product's.
#pragma push_macro("fail")
#include <cmocka.h>
#pragma pop_macro("fail")

// The next number of the sequence that `state` seeds.
uint64_t random_next(uint64_t *state);

// A file in memory that holds a copy of the bytes. The caller closes it.
int memory_file(const void *bytes, size_t size);

// The fuzz targets' entry point.
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
