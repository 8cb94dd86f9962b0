#include "control/incidents.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/file.h"
#include "base/parse.h"
#include "base/shell.h"
#include "base/spawn.h"
#include "base/text.h"
#include "control/outfile.h"

#define TRACE_PATTERN "[0-9][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9]_[0-9][0-9]-[0-9][0-9]-[0-9][0-9]_incident-*.wtr"

enum {
	MOST_RUNNING_COMMANDS = 32
};

char *incident_path(const char *folder, const struct watch_rule *rule)
{
	SCOPED(mem) char *name = mem_printf("incident-%s", rule->name);
	return outfile_dated_path(folder, name);
}

static char *summary_path(const char *trace)
{
	return mem_printf("%.*s.txt", (int)(strlen(trace) - strlen(".wtr")), trace);
}

struct kept {
	char *name;
	struct timespec modified;
	int64_t bytes;
};

static int newest_first(const void *left, const void *right)
{
	const struct kept *a = left, *b = right;
	if (a->modified.tv_sec != b->modified.tv_sec)
		return a->modified.tv_sec < b->modified.tv_sec ? 1 : -1;
	return a->modified.tv_nsec != b->modified.tv_nsec ? (int)(b->modified.tv_nsec - a->modified.tv_nsec)
	                                                  : strcmp(b->name, a->name);
}

// Deletes the oldest incidents until the rest fit, but never the newest, nor any file that has another kind of name.
static void trim_folder(const char *folder, int64_t most_bytes)
{
	DIR *listing = opendir(folder);
	if (!listing)
		return;
	SCOPED(vec) VEC(struct kept) all = {0};
	for (const struct dirent *entry; (entry = readdir(listing));) {
		struct stat trace, summary = {0};
		if (fnmatch(TRACE_PATTERN, entry->d_name, 0) ||
		    fstatat(dirfd(listing), entry->d_name, &trace, AT_SYMLINK_NOFOLLOW) || !S_ISREG(trace.st_mode))
			continue;
		SCOPED(mem) char *summary_name = summary_path(entry->d_name);
		fstatat(dirfd(listing), summary_name, &summary, AT_SYMLINK_NOFOLLOW);
		vec_push(&all,
		         (struct kept){mem_strdup(entry->d_name), trace.st_mtim, trace.st_size + summary.st_size});
	}
	vec_sort(&all, newest_first);
	int64_t total_bytes = 0;
	VEC_FOR(kept, &all) {
		SCOPED(mem) char *name = kept->name;
		SCOPED(mem) char *summary_name = summary_path(name);
		total_bytes += kept->bytes;
		if (total_bytes > most_bytes && kept != all.items && !unlinkat(dirfd(listing), name, 0))
			unlinkat(dirfd(listing), summary_name, 0);
	}
	closedir(listing);
}

static bool write_summary(const struct incident *incident, const char *path, struct error *err)
{
	SCOPED(buffer) struct buffer reasons = {0};
	for (const struct cause *cause = incident->causes; cause < incident->causes + incident->cause_count; cause++) {
		SCOPED(mem) char *line = mem_printf("%s (%s): %s", cause->rule->name, cause->rule->when, cause->reason);
		text_escape(&reasons, string_of(line), SYNTAX_TERMINAL);
		buffer_add_char(&reasons, '\n');
	}
	buffer_add_char(&reasons, '\n');
	SCOPED(fd) int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (fd < 0 || !file_write(fd, reasons.items, reasons.count))
		return fail_os(err, "writing %s", path);
	int status;
	pid_t pid = spawn_apart("/proc/self/exe", (char *[]){"wholetrace", "report", (char *)incident->trace, NULL}, fd,
	                        STDERR_FILENO);
	if (!pid || waitpid(pid, &status, 0) != pid)
		return fail_os(err, "making the summary %s", path);
	return !status || fail(err, "the summary %s is not whole", path);
}

// A value that starts a word cannot pass for an option: paths are whole, and a reason starts with its rule's name.
static char *fill_in(const char *word, const char *const values[][2], size_t count)
{
	struct buffer filled = {0};
	while (*word) {
		size_t i = 0;
		while (i < count && !starts_with(word, values[i][0]))
			i++;
		if (i < count)
			buffer_add_text(&filled, values[i][1]);
		else
			buffer_add_char(&filled, *word);
		word += i < count ? strlen(values[i][0]) : 1;
	}
	return buffer_text(&filled);
}

static bool run_command(const struct cause *cause, const char *trace, const char *summary, struct error *err)
{
	SCOPED(buffer) struct buffer reason = {0};
	buffer_printf(&reason, "%s: ", cause->rule->name);
	// Programs choose part of it, and the command may be sh -c or ssh.
	shell_add_inert(&reason, string_of(cause->reason));
	const char *const values[][2] = {{"{trace}", trace},
	                                 {"{summary}", summary},
	                                 {"{rule}", cause->rule->name},
	                                 {"{reason}", buffer_text(&reason)}};
	SCOPED(name_list) struct name_list words = {0};
	VEC_FOR(word, &cause->rule->command)
		vec_push(&words, fill_in(*word, values, COUNT_OF(values)));
	vec_push(&words, NULL);
	// Standard output is for the paths of incidents.
	return spawn_apart(words.items[0], words.items, STDERR_FILENO, STDERR_FILENO) ||
	       fail_os(err, "running %s for %s", words.items[0], cause->rule->name);
}

static _Noreturn void serve(int socket, const char *folder, int64_t folder_bytes, complaint_handler *complain)
{
	struct incident incident;
	struct error err;
	for (int running = 0; TEMP_FAILURE_RETRY(recv(socket, &incident, sizeof(incident), 0)) == sizeof(incident);) {
		SCOPED(mem) char *summary = summary_path(incident.trace);
		if (!write_summary(&incident, summary, &err))
			complain("%s", err.text);
		trim_folder(folder, folder_bytes);
		while (waitpid(-1, NULL, WNOHANG) > 0)
			running--;
		for (const struct cause *cause = incident.causes; cause < incident.causes + incident.cause_count;
		     cause++) {
			if (!cause->rule->command.count)
				continue;
			if (running == MOST_RUNNING_COMMANDS)
				complain("the command of %s was not run: %d earlier ones have not ended",
				         cause->rule->name, running);
			else if (run_command(cause, incident.trace, summary, &err))
				running++;
			else
				complain("%s", err.text);
		}
	}
	_exit(0);
}

static bool make_folder(const char *folder, const struct invoker *invoker, struct error *err)
{
	SCOPED(mem) char *path = outfile_dated_path(folder, "trial");
	return outfile_make_folder(folder, 0700, err) &&
	       (outfile_try(path, invoker, err) || fail_while(err, "the folder %s is of no use", folder));
}

bool clerk_start(struct clerk *clerk, const char *folder, int64_t folder_bytes, complaint_handler *complain,
                 struct error *err)
{
	struct invoker invoker;
	int ends[2];
	if (!invoker_find(&invoker, err) || !make_folder(folder, &invoker, err))
		return false;
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return fail_os(err, "starting the process that writes summaries");
	SCOPED(fd) int ours = ends[0];
	SCOPED(fd) int theirs = ends[1];
	pid_t pid = fork();
	if (pid < 0)
		return fail_os(err, "starting the process that writes summaries");
	if (pid) {
		*clerk = (struct clerk){pid, MOVE_FD(ours)};
		return true;
	}
	// It ends when the recorder does, so that Ctrl-C leaves the last incident its summary.
	close(ours);
	setsid();
	if (invoker_become(&invoker, err))
		serve(theirs, folder, folder_bytes, complain);
	complain("%s", err->text);
	_exit(1);
}

bool clerk_hand_over(const struct clerk *clerk, const struct incident *incident, struct error *err)
{
	return send(clerk->socket, incident, sizeof(*incident), MSG_DONTWAIT | MSG_NOSIGNAL) >= 0 ||
	       fail_os(err, "%s gets no summary or command", incident->trace);
}

void clerk_cleanup(struct clerk *clerk)
{
	if (!clerk->pid)
		return;
	close(clerk->socket);
	waitpid(clerk->pid, NULL, 0);
}
