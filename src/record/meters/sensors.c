#include "record/meters/sensors.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/file.h"
#include "base/scope.h"

bool sensors_have(const struct sensors *sensors, const char *name)
{
	VEC_FOR(sensor, sensors)
		if (!strcmp(sensor->name, name))
			return true;
	return false;
}

void sensors_add(struct sensors *sensors, const char *path, const char *name_format, ...)
{
	char name[128];
	va_list args;
	va_start(args, name_format);
	vsnprintf(name, sizeof(name) - 16, name_format, args);
	va_end(args);
	size_t length = strlen(name);
	for (unsigned number = 2; sensors_have(sensors, name); number++)
		snprintf(name + length, sizeof(name) - length, "#%u", number);
	vec_push(sensors, (struct sensor){mem_strdup(name), mem_strdup(path)});
}

void sensors_cleanup(struct sensors *sensors)
{
	VEC_FOR(sensor, sensors) {
		free(sensor->name);
		free(sensor->path);
	}
	vec_free(sensors);
}

glob_t sensor_paths(const char *pattern_format, ...)
{
	char pattern[512];
	va_list args;
	va_start(args, pattern_format);
	vsnprintf(pattern, sizeof(pattern), pattern_format, args);
	va_end(args);
	glob_t paths = {0};
	glob(pattern, 0, NULL, &paths);
	return paths;
}

void paths_cleanup(glob_t *paths)
{
	globfree(paths);
}

struct short_text sensor_text(const char *path, const char *suffix)
{
	struct short_text line = {0};
	SCOPED(mem) char *whole_path = mem_printf("%s%s", path, suffix);
	SCOPED(buffer) struct buffer text = {0};
	if (file_read_path(whole_path, &text, 4096))
		snprintf(line.text, sizeof(line.text), "%s", buffer_text(&text));
	line.text[strcspn(line.text, "\n")] = '\0';
	return line;
}

bool sensor_number(const char *path, const char *suffix, int64_t *number_out)
{
	struct short_text line = sensor_text(path, suffix);
	char *end;
	errno = 0;
	*number_out = strtoll(line.text, &end, 10);
	return end != line.text && !*end && !errno;
}
