// The names of files and registry keys. Records know them by the address of a kernel object, which is named when it is
// made, when it is freed or as the recording stops, and may be used again.
//
// The paths of disk, file and fault events in the backlog are tickets from here, which become strings at the end.
#pragma once

#include "import/etl/kernel/subject.h"

// For the name that an object has now, whenever that is learnt.
uint32_t etl_path_of(struct etl *etl, uint64_t object);

bool etl_path_is_known(const struct etl *etl, uint32_t ticket);

// For a name below another ticket's, or by itself below 0.
uint32_t etl_path_below(struct etl *etl, uint32_t parent, const char *name);

enum etl_naming {
	NAMING_LIVES,
	NAMING_ENDS
};
void etl_path_name(struct etl *etl, uint64_t object, const char *name, enum etl_naming naming);

// After the last record: a path with its drive letter, if the trace has that. Valid until the next call.
const char *etl_path_with_drive(struct etl *etl, const char *path);
