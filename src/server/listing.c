#include "server/listing.h"

#include <dirent.h>
#include <fcntl.h>
#include <time.h>

#include "base/clock.h"
#include "base/units.h"
#include "trace/reader.h"

enum {
	MOST_LISTED = 2000,
	LONGEST_MARK_BYTES = 1000,
	READING_NS = 200 * NS_PER_MS,
	// A large trace that has been seen growing is read again only once it has stopped.
	LARGE_BYTES = 16 << 20,
	QUIET_SECONDS = 3
};

struct last_mark {
	int64_t time_ns;
	uint32_t id;
	char *text;
};

static bool visit_mark(void *context, const void *event, struct error *err)
{
	(void)err;
	struct last_mark *last = context;
	const struct mark_event *mark = event;
	if (mark->time_ns >= last->time_ns)
		*last = (struct last_mark){mark->time_ns, mark->text};
	return true;
}

static bool visit_string(void *context, const void *event, struct error *err)
{
	(void)err;
	struct last_mark *last = context;
	const struct string_event *string = event;
	if (string->id == last->id && !last->text)
		last->text = mem_printf("%.*s", (int)MIN(string->text.length, LONGEST_MARK_BYTES), string->text.text);
	return true;
}

static bool read_trace(int folder_fd, struct listed_trace *listed, struct error *err)
{
	SCOPED(fd) int fd = -1;
	SCOPED(mapped_file) struct mapped_file file = {0};
	SCOPED(trace) struct trace *trace = NULL;
	if (!folder_open_trace(folder_fd, listed->name, &fd, &listed->file, err) || !mapped_file_init(&file, fd, err) ||
	    !trace_open_memory(file.bytes.at, file.bytes.left, &trace, err))
		return false;
	listed->length_ns = trace->duration_ns;
	listed->finished = trace->finished;
	struct last_mark last = {0};
	bool done = trace_each(trace, EVENT_mark, visit_mark, &last, err) &&
	            (!last.id || trace_each(trace, EVENT_string, visit_string, &last, err));
	listed->last_mark = last.text;
	return done;
}

bool is_unchanged(const struct stat *before, const struct stat *now)
{
	return before->st_ino == now->st_ino && before->st_size == now->st_size &&
	       before->st_mtim.tv_sec == now->st_mtim.tv_sec && before->st_mtim.tv_nsec == now->st_mtim.tv_nsec;
}

static bool needs_reading(const struct listed_trace *listed)
{
	const struct stat *before = &listed->file_when_read, *now = &listed->file;
	bool is_growing = before->st_ino == now->st_ino && now->st_size > LARGE_BYTES &&
	                  labs(time(NULL) - now->st_mtime) < QUIET_SECONDS;
	return !is_growing &&
	       (!is_unchanged(before, now) || before->st_mode != now->st_mode || before->st_uid != now->st_uid);
}

static void read_some(struct listing *listing, int folder_fd)
{
	int64_t until_ns = clock_ns(CLOCK_MONOTONIC) + READING_NS;
	VEC_FOR(listed, &listing->traces) {
		if (!needs_reading(listed) || clock_ns(CLOCK_MONOTONIC) > until_ns)
			continue;
		free(listed->last_mark);
		free(listed->problem);
		*listed = (struct listed_trace){listed->name, listed->file, .length_ns = -1};
		struct error err;
		if (!read_trace(folder_fd, listed, &err))
			listed->problem = mem_strdup(err.text);
		listed->file_when_read = listed->file;
	}
}

static int newest_first(const void *left, const void *right)
{
	const struct listed_trace *a = left, *b = right;
	int order = COMPARE(b->file.st_mtim.tv_sec, a->file.st_mtim.tv_sec);
	order = order ? order : COMPARE(b->file.st_mtim.tv_nsec, a->file.st_mtim.tv_nsec);
	return order ? order : strcmp(b->name, a->name);
}

static bool find_traces(struct listing *listing, int folder_fd, struct error *err)
{
	struct dirent **entries = NULL;
	int count = scandirat(folder_fd, ".", &entries, NULL, NULL);
	if (count < 0)
		return fail_os(err, "listing the folder");
	for (int i = 0; i < count; i++) {
		SCOPED(mem) struct dirent *entry = entries[i];
		struct stat file;
		if (folder_check_name(entry->d_name, err) &&
		    !fstatat(folder_fd, entry->d_name, &file, AT_SYMLINK_NOFOLLOW) && S_ISREG(file.st_mode))
			vec_push(&listing->traces,
			         (struct listed_trace){mem_strdup(entry->d_name), file, .length_ns = -1});
	}
	free(entries);
	vec_sort(&listing->traces, newest_first);
	listing->count = listing->traces.count;
	while (listing->traces.count > MOST_LISTED)
		free(listing->traces.items[--listing->traces.count].name);
	return true;
}

static void inherit(struct listed_trace *listed, struct listing *old)
{
	VEC_FOR(known, &old->traces) {
		if (known->file_when_read.st_ino != listed->file.st_ino)
			continue;
		*listed = (struct listed_trace){listed->name,        listed->file,    known->file_when_read,
		                                known->length_ns,    known->finished, MOVE(known->last_mark),
		                                MOVE(known->problem)};
		known->file_when_read.st_ino = 0;
		return;
	}
}

bool listing_update(struct listing *listing, int folder_fd, struct error *err)
{
	SCOPED(listing) struct listing old = EXCHANGE(*listing, (struct listing){0});
	if (!find_traces(listing, folder_fd, err))
		return false;
	VEC_FOR(listed, &listing->traces)
		inherit(listed, &old);
	read_some(listing, folder_fd);
	return true;
}

void listing_cleanup(struct listing *listing)
{
	VEC_FOR(listed, &listing->traces) {
		free(listed->name);
		free(listed->last_mark);
		free(listed->problem);
	}
	vec_free(&listing->traces);
}
