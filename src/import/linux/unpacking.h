// Bounds what a compressed file may grow to, since all of it is kept in memory.
#pragma once

#include "import/importer.h"

// Adds `size_bytes` to the total so far. False, with a warning, if that is too much.
bool unpacking_may_take(struct import *import, uint64_t *total_bytes, uint64_t size_bytes);
