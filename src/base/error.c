#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static void append_cause(struct error *err, const char *cause)
{
	strncat(err->text, ": ", sizeof(err->text) - strlen(err->text) - 1);
	size_t used = strlen(err->text);
	size_t length = strnlen(cause, sizeof(err->text) - used - 1);
	memcpy(err->text + used, cause, length);
	err->text[used + length] = '\0';
}

void error_set(struct error *err, int os_code, bool usage, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	vsnprintf(err->text, sizeof(err->text), format, args);
	va_end(args);
	err->os_code = os_code;
	err->usage = usage;
	if (os_code) {
		char room[128];
		append_cause(err, strerror_r(os_code, room, sizeof(room)));
	}
}

void error_prefix(struct error *err, const char *format, ...)
{
	struct error cause = *err;
	va_list args;
	va_start(args, format);
	// Half at most, so that a long path cannot push the cause out.
	vsnprintf(err->text, sizeof(err->text) / 2, format, args);
	va_end(args);
	append_cause(err, cause.text);
}
