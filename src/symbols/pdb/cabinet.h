// A symbol store may hold NAME.pdb compressed, as the cabinet NAME.pd_.
#pragma once

#include "base/error.h"

// Writes the first file of a cabinet, whatever it is called there, to `to_fd`, which is an empty regular file.
bool cabinet_unpack(int from_fd, int to_fd, struct error *err);
