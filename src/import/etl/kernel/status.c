#include "import/etl/kernel/status.h"

#include <stdio.h>

#define FIRST_ERROR 0xc0000000 // below are successes and warnings
#define END_OF_FILE 0xc0000011

// Presets, reports and findings ask for errors by these names.
static const struct {
	uint32_t status;
	const char *name;
} errors[] = {
        {0xc0000034, "ENOENT"},    // OBJECT_NAME_NOT_FOUND
        {0xc000003a, "ENOENT"},    // OBJECT_PATH_NOT_FOUND
        {0xc000000f, "ENOENT"},    // NO_SUCH_FILE
        {0xc0000022, "EACCES"},    // ACCESS_DENIED
        {0xc0000035, "EEXIST"},    // OBJECT_NAME_COLLISION
        {0xc0000043, "EBUSY"},     // SHARING_VIOLATION
        {0xc000000d, "EINVAL"},    // INVALID_PARAMETER
        {0xc0000023, "ERANGE"},    // BUFFER_TOO_SMALL
        {0xc000007f, "ENOSPC"},    // DISK_FULL
        {0xc00000ba, "EISDIR"},    // FILE_IS_A_DIRECTORY
        {0xc0000101, "ENOTEMPTY"}, // DIRECTORY_NOT_EMPTY
        {0xc0000103, "ENOTDIR"},   // NOT_A_DIRECTORY
        {0xc0000120, "ECANCELED"}, // CANCELLED
};

void etl_set_outcome(struct etl *etl, struct file_operation_event *event, uint32_t status)
{
	if (status < FIRST_ERROR || status == END_OF_FILE) {
		event->result = MAX(event->size, 0);
		return;
	}
	event->result = (int32_t)status;
	event->size = UNKNOWN_I64;
	event->changes = false;
	for (size_t i = 0; i < COUNT_OF(errors) && !event->error; i++)
		event->error = errors[i].status == status ? etl_word(etl, errors[i].name) : 0;
	if (event->error)
		return;
	char text[sizeof("0xC0000000")];
	snprintf(text, sizeof(text), "0x%08X", status);
	event->error = trace_writer_string(etl->import->writer, text);
}
