// Reads the source file that a trace names, if it can be trusted to be one: a trace may name any path.
//
// The file must be regular, be text, and have the name of source code once links are followed. It must also lie under
// the folder given with --source, or else be named by the debug information of a binary on this machine that has the
// trace's build id.
#pragma once

#include "model/stacks.h"

// `frame` is one whose calls name the file. `folder` may be NULL. The error says why not, and what would help.
bool source_file_read(const struct model *model, const struct frame *frame, const char *path, const char *folder,
                      struct buffer *text, struct error *err);
