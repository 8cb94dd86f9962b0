// Keeps the shim first in LD_PRELOAD for the programs that this one runs while it is recorded, whatever environment it
// gives them, and takes it out where they could not load it, as in another root. These may be called after vfork, so
// they use only the stack.
#include <alloca.h>
#include <dlfcn.h>
#include <limits.h>
#include <spawn.h>
#include <stdarg.h>
#include <string.h>

#include "base/heap_preload.h"
#include "heap/shim.h"

#define VARIABLE "LD_PRELOAD="

enum {
	MOST_STACK_BYTES = 32 << 10
};

// clang-format off
#define FUNCTIONS(F) F(execve) F(execv) F(execvp) F(execvpe) F(fexecve) F(execveat) F(posix_spawn) F(posix_spawnp)
// clang-format on

#define DECLARE_NEXT(name) __typeof__(name) *name;
static struct {
	FUNCTIONS(DECLARE_NEXT)
} next;

static const char *own_path;
static char own_entry[PATH_MAX]; // as LD_PRELOAD had it, which may suit programs of other kinds too

// Returns how many there are, and gives the first.
static unsigned find_shims(const char *preloads, const char **first_out, size_t *length_out)
{
	unsigned count = 0;
	for (size_t length; (length = preload_next(&preloads)); preloads += length) {
		if (preload_is_shim(preloads, length) && !count++) {
			*first_out = preloads;
			*length_out = length;
		}
	}
	return count;
}

// Early, since the loader is not to be called after fork.
static __attribute__((constructor)) void find_next(void)
{
#define FIND_NEXT(name) next.name = dlsym(RTLD_NEXT, #name);
	FUNCTIONS(FIND_NEXT)
	const char *entry = own_path = shim_path(), *preloads = getenv("LD_PRELOAD");
	size_t length = strlen(entry);
	find_shims(preloads ? preloads : "", &entry, &length);
	memcpy(own_entry, entry, MIN(length, sizeof(own_entry) - 1));
}

static bool is_preload(const char *variable)
{
	return !strncmp(variable, VARIABLE, strlen(VARIABLE));
}

// The loader takes the last.
static const char *find_preloads(char *const *environment, size_t *count_out)
{
	const char *preloads = "";
	for (*count_out = 0; environment && environment[*count_out]; ++*count_out)
		if (is_preload(environment[*count_out]))
			preloads = environment[*count_out] + strlen(VARIABLE);
	return preloads;
}

struct mending {
	size_t bytes; // that the copy takes, or 0 if the environment is to be left alone
	const char *first;
};

static struct mending plan_mending(char *const *environment)
{
	if (!next.posix_spawnp)
		find_next();
	size_t count, length = 0;
	const char *preloads = find_preloads(environment, &count), *shim = "";
	unsigned shim_count = find_shims(preloads, &shim, &length);
	bool is_own = length == strlen(own_entry) && !memcmp(shim, own_entry, length);
	bool is_recorded = channel_gate();
	if (!is_recorded && !is_own)
		return (struct mending){0};
	bool is_there = !access(own_path, R_OK);
	if (is_there ? !is_recorded || (is_own && shim == preloads && shim_count == 1) : !is_own)
		return (struct mending){0};
	size_t bytes = (count + 2) * sizeof(char *) + sizeof(VARIABLE ":") + strlen(own_entry) + strlen(preloads);
	return (struct mending){bytes <= MOST_STACK_BYTES ? bytes : 0, is_there ? own_entry : ""};
}

static char *const *mend(char *const *environment, const char *first, char **copy)
{
	size_t count, kept = 0;
	const char *preloads = find_preloads(environment, &count);
	for (size_t i = 0; i < count; i++)
		if (!is_preload(environment[i]))
			copy[kept++] = environment[i];
	char *variable = (char *)&copy[count + 2], *list = stpcpy(variable, VARIABLE);
	preloads_join(list, first, preloads);
	copy[kept] = *list ? variable : NULL;
	copy[kept + 1] = NULL;
	return copy;
}

// Declares `mended`, which lasts as long as the function that uses this.
#define MEND(environment) \
	struct mending plan = plan_mending(environment); \
	char *const *mended = plan.bytes ? mend(environment, plan.first, alloca(plan.bytes)) : (environment)

EXPORT int execve(const char *path, char *const arguments[], char *const environment[])
{
	MEND(environment);
	return next.execve(path, arguments, mended);
}

EXPORT int execvpe(const char *file, char *const arguments[], char *const environment[])
{
	MEND(environment);
	return next.execvpe(file, arguments, mended);
}

EXPORT int execv(const char *path, char *const arguments[])
{
	return plan_mending(environ).bytes ? execve(path, arguments, environ) : next.execv(path, arguments);
}

EXPORT int execvp(const char *file, char *const arguments[])
{
	return plan_mending(environ).bytes ? execvpe(file, arguments, environ) : next.execvp(file, arguments);
}

EXPORT int fexecve(int fd, char *const arguments[], char *const environment[])
{
	MEND(environment);
	return next.fexecve(fd, arguments, mended);
}

EXPORT int execveat(int folder_fd, const char *path, char *const arguments[], char *const environment[], int flags)
{
	MEND(environment);
	return next.execveat(folder_fd, path, arguments, mended, flags);
}

EXPORT int posix_spawn(pid_t *pid_out, const char *path, const posix_spawn_file_actions_t *actions,
                       const posix_spawnattr_t *attributes, char *const arguments[], char *const environment[])
{
	MEND(environment);
	return next.posix_spawn(pid_out, path, actions, attributes, arguments, mended);
}

EXPORT int posix_spawnp(pid_t *pid_out, const char *file, const posix_spawn_file_actions_t *actions,
                        const posix_spawnattr_t *attributes, char *const arguments[], char *const environment[])
{
	MEND(environment);
	return next.posix_spawnp(pid_out, file, actions, attributes, arguments, mended);
}

enum listed {
	LISTED_PATH,
	LISTED_FILE,
	LISTED_WITH_ENVIRONMENT
};

static int exec_listed(enum listed kind, const char *program, const char *first, va_list rest)
{
	va_list counted;
	va_copy(counted, rest);
	size_t count = 1;
	for (const char *argument = first; argument; argument = va_arg(counted, const char *))
		count++;
	va_end(counted);
	char **arguments = alloca(count * sizeof(*arguments));
	for (size_t i = 0; i < count; i++)
		arguments[i] = i ? va_arg(rest, char *) : (char *)first;
	if (kind == LISTED_WITH_ENVIRONMENT)
		return execve(program, arguments, va_arg(rest, char *const *));
	return kind == LISTED_FILE ? execvp(program, arguments) : execv(program, arguments);
}

#define DEFINE_LISTED(name, kind) \
	EXPORT int name(const char *program, const char *first, ...) \
	{ \
		va_list rest; \
		va_start(rest, first); \
		int result = exec_listed(kind, program, first, rest); \
		va_end(rest); \
		return result; \
	}

DEFINE_LISTED(execl, LISTED_PATH)
DEFINE_LISTED(execlp, LISTED_FILE)
DEFINE_LISTED(execle, LISTED_WITH_ENVIRONMENT)
