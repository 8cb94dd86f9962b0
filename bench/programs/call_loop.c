// Usage: call_loop getppid|read|stat|open COUNT [PATH]
//
// Makes one cheap system call again and again, or for `open` two. Prints the nanoseconds per entry or exit, after a
// warm-up.
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "clock.h"

static const char *path = "/etc/passwd";
static int fd;

static bool call_getppid(void)
{
	return getppid() >= 0;
}

static bool call_read(void)
{
	return pread(fd, &(char){0}, 1, 0) == 1;
}

static bool call_stat(void)
{
	return !stat(path, &(struct stat){0});
}

static bool call_open(void)
{
	return !close(open(path, O_RDONLY));
}

static const struct loop {
	const char *name;
	bool (*round)(void);
	int events;
} loops[] = {{"getppid", call_getppid, 2}, {"read", call_read, 2}, {"stat", call_stat, 2}, {"open", call_open, 4}};

int main(int argc, char **argv)
{
	long count = argc >= 3 ? strtol(argv[2], NULL, 10) : 0;
	const struct loop *loop = NULL;
	for (size_t i = 0; count > 0 && i < sizeof(loops) / sizeof(*loops); i++)
		if (!strcmp(loops[i].name, argv[1]))
			loop = &loops[i];
	if (!loop)
		errx(2, "usage: call_loop getppid|read|stat|open COUNT [PATH]");
	path = argc > 3 ? argv[3] : path;
	fd = open(path, O_RDONLY);

	int64_t start_ns = 0;
	for (long i = -count / 10; i < count; i++) {
		if (!i)
			start_ns = now_ns();
		if (!loop->round())
			err(1, "%s", path);
	}
	printf("%.1f\n", (double)(now_ns() - start_ns) / (double)(count * loop->events));
	return 0;
}
