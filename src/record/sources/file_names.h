// The paths behind the keys that probes get from probe/file_name.h. For sources that need `file_names`.
//
// A path is as /proc/PID/fd would show it: "/etc/passwd", "/tmp/x (deleted)", "pipe:[81]", "socket:[82]",
// "anon_inode:[eventfd]", "memfd:name". Where its start is unknown it is ".../end/of/it", on a file system that is
// mounted nowhere "vda1:/in/there", and for a file whose name the kernel no longer holds "vda1:[INODE]".
#pragma once

#include <stdint.h>

struct session;

// The trace's id for the path; 0 if it is unknown. To be called while handling the record that has the key.
uint32_t file_names_string(struct session *session, uint64_t key);

// The same as text, which lasts until the handler returns, and without adding it to the trace. NULL if it is unknown.
const char *file_names_text(struct session *session, uint64_t key);
