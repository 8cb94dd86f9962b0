#include "record/tracefs.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <sys/mount.h>

#include "base/arena.h"
#include "base/file.h"
#include "base/suggest.h"

static bool read_file(const struct tracefs *tracefs, const char *path, struct buffer *out, struct error *err)
{
	SCOPED(fd) int fd = openat(tracefs->fd, path, O_RDONLY | O_CLOEXEC);
	return (fd >= 0 && file_read_rest(fd, out, 64 << 20)) || fail_os(err, "reading %s in tracefs", path);
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

bool tracefs_open(struct tracefs *tracefs, struct error *err)
{
	SCOPED(fd) int context = fsopen("tracefs", FSOPEN_CLOEXEC);
	int fd = context < 0 || fsconfig(context, FSCONFIG_CMD_CREATE, NULL, NULL, 0)
	                 ? -1
	                 : fsmount(context, FSMOUNT_CLOEXEC, MOUNT_ATTR_RDONLY);
	if (fd < 0 && errno == EPERM && geteuid())
		return fail(err, "only root can list tracepoints: run the same command with sudo");
	if (fd < 0)
		return fail_os(err, "mounting tracefs, which lists the tracepoints");
	tracefs->fd = fd;
	if (!read_file(tracefs, "available_events", &tracefs->list, err))
		return false;
	char *rest;
	for (char *name = strtok_r(buffer_text(&tracefs->list), "\n", &rest); name; name = strtok_r(NULL, "\n", &rest))
		if (strchr(name, ':'))
			vec_push(&tracefs->names, name);
	vec_sort(&tracefs->names, compare_names);
	return true;
}

void tracefs_cleanup(struct tracefs *tracefs)
{
	if (tracefs->fd)
		close(tracefs->fd);
	buffer_cleanup(&tracefs->list);
	vec_free(&tracefs->names);
}

// What follows the prefix; NULL for another source's name.
static const char *pattern_of(const char *typed)
{
	return strncasecmp(typed, TRACEPOINT_PREFIX, strlen(TRACEPOINT_PREFIX)) ? NULL
	                                                                        : typed + strlen(TRACEPOINT_PREFIX);
}

bool tracepoint_matches(const char *typed, const char *name)
{
	const char *pattern = pattern_of(typed);
	if (!pattern)
		return false;
	SCOPED(mem) char *group = strchr(pattern, ':') ? NULL : mem_printf("%s:*", pattern);
	return !fnmatch(group ? group : pattern, name, FNM_CASEFOLD);
}

static bool any_matches(const struct tracefs *tracefs, const char *typed)
{
	VEC_FOR(name, &tracefs->names)
		if (tracepoint_matches(typed, *name))
			return true;
	return false;
}

// The pattern that was most likely meant, or NULL. The caller frees it.
static char *suggest(const struct tracefs *tracefs, const char *pattern)
{
	const char *colon = strpbrk(pattern, ":/"), *typed_name = colon ? colon + 1 : pattern;
	SCOPED(mem) char *typed_group = mem_printf("%.*s", (int)strcspn(pattern, ":/"), pattern);
	SCOPED(arena) struct arena arena = {0};
	SCOPED(vec) VEC(const char *) groups = {0};
	VEC_FOR(name, &tracefs->names) {
		size_t length = strcspn(*name, ":");
		if (!strcasecmp(*name + length + 1, typed_name))
			return mem_strdup(*name);
		vec_push(&groups, arena_text(&arena, *name, length));
	}
	const char *group = suggest_nearest(typed_group, groups.items, groups.count);
	if (!group)
		return NULL;
	SCOPED(mem) char *regrouped = mem_printf(TRACEPOINT_PREFIX "%s:%s", group, colon ? typed_name : "*");
	if (any_matches(tracefs, regrouped))
		return mem_strdup(pattern_of(regrouped));
	SCOPED(vec) VEC(const char *) names = {0};
	for (size_t i = 0; i < groups.count; i++)
		if (!strcmp(groups.items[i], group))
			vec_push(&names, tracefs->names.items[i] + strlen(group) + 1);
	SCOPED(mem) char *with_group = mem_printf("%s_%s", group, typed_name);
	const char *name = suggest_nearest(typed_name, names.items, names.count);
	name = name ? name : suggest_nearest(with_group, names.items, names.count);
	return name ? mem_printf("%s:%s", group, name) : NULL;
}

bool tracefs_check(const struct tracefs *tracefs, const char *typed, struct error *err)
{
	const char *pattern = pattern_of(typed);
	if (!pattern || !*pattern)
		return fail_usage(err,
		                  "say which tracepoints, as in tracepoint:sched:sched_switch or 'tracepoint:sched:*'");
	if (any_matches(tracefs, typed))
		return true;
	SCOPED(mem) char *meant = suggest(tracefs, pattern);
	if (meant)
		return fail_usage(err, "no tracepoint matches '%.100s': did you mean '" TRACEPOINT_PREFIX "%s'?",
		                  pattern, meant);
	return fail_usage(err,
	                  "no tracepoint matches '%.100s': 'wholetrace sources tracepoint' lists them, "
	                  "a module's only while it is loaded",
	                  pattern);
}

bool tracefs_read_format(const struct tracefs *tracefs, const char *name, struct buffer *out, struct error *err)
{
	SCOPED(mem) char *path = mem_printf("events/%s/format", name);
	*strchr(path, ':') = '/';
	return read_file(tracefs, path, out, err);
}
