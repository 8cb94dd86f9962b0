// What the recorder's process takes from the machine.
#pragma once

#include <stdint.h>

// Sets its priority, its name, its limit of open files and how it holds memory.
void resources_claim(void);

uint64_t resources_resident_bytes(void);
