// Reads the C++ symbols of Microsoft's compiler, such as "?add@?$Basket@H@shop@@QEAAXH@Z".
#pragma once

#include <stdbool.h>

#include "base/buffer.h"

// Appends the name without its parameters or type, spelled as that compiler spells functions in a PDB:
// "shop::Basket<int>::add". The symbol is untrusted; if it cannot be read, nothing is appended.
bool undecorate(const char *symbol, struct buffer *out);
