#include <fcntl.h>
#include <stdio.h>

#include "base/suggest.h"
#include "base/vec.h"
#include "cli/complete.h"
#include "cli/habits.h"
#include "cli/help.h"

static int run_command(const char *name, bool help, int argc, char **argv)
{
	SCOPED(vec) VEC(const char *) names = {0};
	for (const struct command *const *command = commands; *command; command++) {
		if (!strcmp((*command)->name, name))
			return help ? show_help(*command) : (*command)->run(*command, argc, argv);
		vec_push(&names, (*command)->name);
	}
	struct error err;
	fail_unknown(&err, "command", name, names.items, names.count);
	habit_explain(HABIT_COMMAND, name, &err);
	return say_error(&err);
}

// The Windows tool that the program stands for when it is run through a link such as xperf or WPR.exe, or NULL.
static const char *linked_tool(const char *path)
{
	const char *name = basename(path);
	for (const struct command *const *command = commands; *command; command++) {
		size_t length = strlen((*command)->name);
		if (command_is_tool(*command) && !strncasecmp(name, (*command)->name, length) &&
		    (!name[length] || !strcasecmp(name + length, ".exe")))
			return (*command)->name;
	}
	return NULL;
}

static int run(int argc, char **argv)
{
	const char *tool = argc ? linked_tool(argv[0]) : NULL;
	if (argc > 2 && !strcmp(argv[1], COMPLETE_OPTION))
		return complete(tool, argv + 2, argc - 2);
	if (tool) {
		argv[0] = (char *)tool;
		return run_command(tool, false, argc, argv);
	}
	SCOPED(buffer) struct buffer overview = {0};
	help_overview(&overview);
	if (argc < 2) {
		fputs(buffer_text(&overview), stderr);
		return EXIT_USAGE;
	}
	if (!strcmp(argv[1], "--version") || !strcmp(argv[1], "version")) {
		puts("wholetrace " WHOLETRACE_VERSION);
		return EXIT_DONE;
	}
	if (strcmp(argv[1], "help") != 0 && strcmp(argv[1], "--help") != 0 && strcmp(argv[1], "-h") != 0)
		return run_command(argv[1], false, argc - 1, argv + 1);
	if (argc > 2)
		return run_command(argv[2], true, 0, NULL);
	return show_help_text(buffer_text(&overview));
}

// A file that took the number of a closed stream would get its messages. To a command that we run it stays closed.
static void hold_closed_streams(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0)
			open("/", O_PATH | O_CLOEXEC);
}

int main(int argc, char **argv)
{
	hold_closed_streams();
	int status = run(argc, argv);
	if ((fflush(stdout) || ferror(stdout)) && status == EXIT_DONE) {
		say("writing the output: %s", strerror(errno));
		return EXIT_FAILED;
	}
	return status;
}
