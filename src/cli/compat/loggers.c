#include "cli/compat/loggers.h"

#include <ctype.h>
#include <sys/stat.h>
#include <xxhash.h>

#include "cli/merge.h"
#include "cli/progress.h"
#include "cli/remote.h"
#include "control/outfile.h"
#include "control/registry.h"
#include "record/detached.h"
#include "record/recorder.h"

const char *const logger_mode_names[] = {"Sequential", "Sequential", "Circular", "Append", "NewFile", "Buffering"};

struct recording_name logger_name(const char *tool, const char *title)
{
	enum {
		MOST_KEPT = 32
	};
	struct recording_name name;
	SCOPED(mem) char *plain = mem_strdup(title ? title : "");
	for (char *at = plain; *at; at++)
		*at = (char)tolower((unsigned char)*at);
	uint32_t hash = XXH32(plain, strlen(plain), 0);
	bool changed = strlen(plain) > MOST_KEPT;
	for (char *at = plain; *at; at++) {
		if (isalnum((unsigned char)*at) || *at == '-' || *at == '_')
			continue;
		*at = '_';
		changed = true;
	}
	snprintf(name.text, sizeof(name.text),
	         !title    ? "%.5s"
	         : changed ? "%.5s.%.32s.%08x"
	                   : "%.5s.%.32s",
	         tool, plain, hash);
	return name;
}

int64_t profiles_ring_bytes(const struct record_options *options)
{
	int64_t bytes = DEFAULT_RING_BYTES;
	VEC_FOR(profile, &options->profiles)
		bytes = MAX(bytes, profile->ring_bytes);
	return bytes;
}

static bool write_memo(const struct client *client, const struct logger *logger, struct error *err)
{
	return registry_write_memo(client->folder_fd, logger->name, logger, sizeof(*logger), err);
}

static bool has_recording(const struct client *client, const char *name)
{
	return registry_read(client->folder_fd, name, &(struct recording_status){0});
}

bool logger_find(const struct client *client, const char *name, struct logger *logger_out)
{
	return registry_read_memo(client->folder_fd, name, logger_out, sizeof(*logger_out)) && !logger_out->stopped &&
	       has_recording(client, name);
}

void loggers_list(const struct client *client, const char *owner, bool stopped, struct loggers *loggers)
{
	SCOPED(name_list) struct name_list names = {0};
	registry_list_memos(client->folder_fd, &names);
	VEC_FOR(name, &names) {
		vec_reserve(loggers, 1);
		struct logger *logger = &loggers->items[loggers->count];
		loggers->count += registry_read_memo(client->folder_fd, *name, logger, sizeof(*logger)) &&
		                  (!owner || !strcmp(logger->owner, owner)) && logger->stopped == stopped &&
		                  (stopped || has_recording(client, *name));
	}
}

static bool check_path_is_free(const struct client *client, const struct logger *logger, struct error *err)
{
	SCOPED(vec) struct loggers others = {0};
	loggers_list(client, NULL, false, &others);
	VEC_FOR(other, &others)
		if (*logger->path && (!strcmp(other->path, logger->path) || !strcmp(other->appends_to, logger->path)))
			return fail(err, "the session '%s' is writing to %s: give this one another file with -f",
			            other->settings.title, logger->path);
	return true;
}

// What is appended is recorded beside the file, and merged into it at the end.
static void make_way_to_append(struct logger *logger)
{
	if (logger->settings.mode != LOGGER_APPEND || access(logger->path, F_OK))
		return;
	SCOPED(mem) char *beside = outfile_unused_path(logger->path, "-", &(unsigned){2});
	SET_TEXT(logger->appends_to, logger->path);
	SET_TEXT(logger->path, beside);
}

bool logger_start(const struct client *client, struct logger *logger, const struct record_options *options,
                  struct error *err)
{
	struct recording_status status;
	if (!recorder_check(options, err) || !client_free_name(client, logger->name, err))
		return false;
	if (has_recording(client, logger->name))
		return fail(err, "the session '%s' is running already: stop it first", logger->settings.title);
	if (!check_path_is_free(client, logger, err))
		return false;
	make_way_to_append(logger);
	logger->started = time(NULL);
	if (!detached_start(&(struct detached_plan){options, logger->name, *logger->path ? logger->path : NULL},
	                    &status, err))
		return false;
	say_left_out(&status);
	if (write_memo(client, logger, err))
		return true;
	client_cancel(client, logger->name, &(struct error){0});
	return false;
}

static void remove_file(const struct client *client, const char *path)
{
	invoker_enter_files(&client->invoker);
	unlink(path);
	invoker_leave_files();
}

static bool append(const struct client *client, struct logger *logger, struct error *err)
{
	if (!merge_traces((const char *[]){logger->appends_to, logger->last_path, NULL}, logger->appends_to, false,
	                  err))
		return fail_while(err, "the session stays in %s, since it could not be appended", logger->last_path);
	remove_file(client, logger->last_path);
	SET_TEXT(logger->path, logger->appends_to);
	SET_TEXT(logger->last_path, logger->appends_to);
	return true;
}

// `path` is NULL for the logger's own.
static bool stop_into(const struct client *client, struct logger *logger, const char *path, const char *note,
                      bool quiet, struct error *err)
{
	struct recording_status trace;
	if (!client_stop(client, logger->name, path, note, &trace, err))
		return false;
	say_outcome(&trace, quiet || *logger->appends_to);
	logger->stopped = true;
	SET_TEXT(logger->last_path, trace.file);
	bool appended = !*logger->appends_to || append(client, logger, err);
	return write_memo(client, logger, err) && appended;
}

bool logger_cancel(const struct client *client, const struct logger *logger, struct error *err)
{
	if (!client_cancel(client, logger->name, err))
		return false;
	registry_remove_memo(client->folder_fd, logger->name);
	return true;
}

bool logger_stop(const struct client *client, struct logger *logger, struct error *err)
{
	if (*logger->path)
		return stop_into(client, logger, *logger->replaces ? logger->replaces : NULL, NULL, false, err);
	say("'%s' was held in memory, and is dropped; -flush or -d would have saved it", logger->settings.title);
	return logger_cancel(client, logger, err);
}

// The files that rotated are numbered, and the numbers that older files had were skipped.
static void list_files(const struct logger *logger, struct name_list *paths)
{
	const char *extension = strrchr(basename(logger->path), '.');
	int stem_length = (int)(extension ? (size_t)(extension - logger->path) : strlen(logger->path));
	bool rotates = logger->settings.mode == LOGGER_NEW_FILE;
	long last = rotates && strcmp(logger->path, logger->last_path) != 0
	                    ? strtol(logger->last_path + stem_length + 1, NULL, 10)
	                    : 1;
	for (long number = 1; number < last; number++) {
		SCOPED(mem)
		char *path = number == 1 ? mem_strdup(logger->path)
		                         : mem_printf("%.*s.%ld%s", stem_length, logger->path, number,
		                                      logger->path + stem_length);
		struct stat file;
		if (!stat(path, &file) && file.st_mtime >= logger->started)
			vec_push(paths, MOVE(path));
	}
	vec_push(paths, mem_strdup(logger->last_path));
}

static bool stop_for_merging(const struct client *client, struct logger *logger, const char *output, const char *note,
                             struct error *err)
{
	if (*logger->path)
		return stop_into(client, logger, NULL, note, true, err);
	SCOPED(mem) char *whole = outfile_whole_path(output);
	SCOPED(mem) char *beside = outfile_unused_path(whole, "-part", &(unsigned){2});
	logger->path_is_ours = true;
	return stop_into(client, logger, beside, note, true, err);
}

static bool merge_all(const struct client *client, const struct loggers *loggers, const char *output, const char *note,
                      struct error *err)
{
	SCOPED(name_list) struct name_list paths = {0};
	SCOPED(name_list) struct name_list spent = {0};
	VEC_FOR(logger, loggers) {
		bool was_running = !logger->stopped;
		if (was_running && !stop_for_merging(client, logger, output, MOVE(note), err))
			return false;
		list_files(logger, &paths);
		// xperf has said where an earlier -stop left its file.
		if (logger->path_is_ours && (was_running || strcmp(logger->owner, XPERF_OWNER) != 0))
			list_files(logger, &spent);
	}
	vec_push(&paths, NULL);
	if (!merge_traces((const char *const *)paths.items, output, false, err))
		return fail_while(err, "the sessions are stopped, and their files are kept");
	VEC_FOR(path, &spent)
		if (!outfile_is_same(output, *path))
			remove_file(client, *path);
	return true;
}

static bool can_be_moved(const struct logger *logger)
{
	enum logger_mode mode = logger->settings.mode;
	return !logger->stopped && (!*logger->path || (logger->path_is_ours && mode <= LOGGER_SEQUENTIAL));
}

bool loggers_collect(const struct client *client, const struct loggers *loggers, const char *output, const char *note,
                     struct error *err)
{
	bool is_own = false;
	VEC_FOR(logger, loggers)
		is_own |= *logger->path && outfile_is_same(output, logger->path);
	if (!is_own && !outfile_try(output, &client->invoker, err))
		return fail_while(err, "nothing was stopped");
	if (!(loggers->count == 1 && can_be_moved(loggers->items)
	              ? stop_into(client, loggers->items, output, note, false, err)
	              : merge_all(client, loggers, output, note, err)))
		return false;
	VEC_FOR(logger, loggers)
		registry_remove_memo(client->folder_fd, logger->name);
	return true;
}

void loggers_forget_stopped(const struct client *client, const char *owner)
{
	SCOPED(vec) struct loggers stopped = {0};
	loggers_list(client, owner, true, &stopped);
	VEC_FOR(logger, &stopped)
		registry_remove_memo(client->folder_fd, logger->name);
}
