// Keeps the shim first in LD_PRELOAD for the programs that this one runs while it is recorded, whatever environment it
// gives them. These may be called after vfork, so they use only the stack.
#include <alloca.h>
#include <dlfcn.h>
#include <spawn.h>
#include <stdarg.h>
#include <string.h>

#include "base/scope.h"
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

// Early, since the loader is not to be called after fork.
static __attribute__((constructor)) void find_next(void)
{
#define FIND_NEXT(name) next.name = dlsym(RTLD_NEXT, #name);
	FUNCTIONS(FIND_NEXT)
	Dl_info self;
	own_path = dladdr(&next, &self) ? self.dli_fname : NULL;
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

// The room that a mended copy takes, or 0 if it is to be left alone. In another root the shim may not be there.
static size_t mended_bytes(char *const *environment)
{
	if (!next.posix_spawnp)
		find_next();
	if (!channel_gate() || !own_path)
		return 0;
	size_t count, path_bytes = strlen(own_path);
	const char *preloads = find_preloads(environment, &count);
	if (!strncmp(preloads, own_path, path_bytes) || access(own_path, R_OK))
		return 0;
	size_t bytes = (count + 2) * sizeof(char *) + sizeof(VARIABLE ":") + path_bytes + strlen(preloads);
	return bytes <= MOST_STACK_BYTES ? bytes : 0;
}

static char *const *mend(char *const *environment, char **copy)
{
	size_t count, kept = 0;
	const char *preloads = find_preloads(environment, &count);
	for (size_t i = 0; i < count; i++)
		if (!is_preload(environment[i]))
			copy[kept++] = environment[i];
	char *variable = copy[kept] = (char *)&copy[count + 2];
	copy[kept + 1] = NULL;
	stpcpy(stpcpy(stpcpy(stpcpy(variable, VARIABLE), own_path), *preloads ? ":" : ""), preloads);
	return copy;
}

// Declares `mended`, which lasts as long as the function that uses this.
#define MEND(environment) \
	size_t bytes = mended_bytes(environment); \
	char *const *mended = bytes ? mend(environment, alloca(bytes)) : (environment)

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
	return mended_bytes(environ) ? execve(path, arguments, environ) : next.execv(path, arguments);
}

EXPORT int execvp(const char *file, char *const arguments[])
{
	return mended_bytes(environ) ? execvpe(file, arguments, environ) : next.execvp(file, arguments);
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
