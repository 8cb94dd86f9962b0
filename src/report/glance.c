#include "report/glance.h"

#include <fnmatch.h>

enum {
	LABEL_WIDTH = 13,
	WIDEST_NAME = 56,
	USER_LINES = 2,
	KERNEL_LINES = 1,
	OWN_LOCK_FRAMES = 8,
};

static const char *const runtime_modules[] = {
        "libc.so*", "libc-2.*",     "libpthread*", "ld-linux*", "ld-musl*", "libstdc++*",
        "librt*",   "libgcc_s.so*", "*vdso*",      "libgomp*",  "libc++*",  NULL,
};

// clang-format off
static const char *const kernel_plumbing[] = {
        "__schedule*", "schedule", "schedule_idle", "schedule_preempt_disabled", "schedule_timeout",
        "schedule_hrtimeout*", "context_switch", "io_schedule*", "preempt_schedule*", "futex_do_wait",
        "try_to_wake_up", "ttwu_*", "wake_up_q", "wake_up_process", "wake_up_state", "__wake_up*", "*_wake_function",
        "bpf_prog_*", "bpf_trace_run*", "__bpf_trace_*", "__traceiter_*", "trace_*",
        "entry_SYSCALL*", "do_syscall_*", "x64_sys_call", "ia32_sys_call", "__do_sys_*", "__se_sys_*",
        "asm_*", "ret_from_fork*", "kthread", NULL,
};

static const char *const user_plumbing[] = {
        "_start", "__libc_start_*", "start_thread", "clone", "clone3", "__clone", "__clone3", "__GI___clone*",
        "__futex_abstimed_wait*", "__GI___futex_abstimed_wait*", "futex_wait", "futex_wake", "__syscall_cancel*",
        "__internal_syscall_cancel", NULL,
};

static const char *const joins[] = {
        "do_wait", "kernel_wait4", "kernel_clone", "wait_for_vfork_done", "*pthread_join*", "*pthread_clockjoin*",
        "wait4", "waitpid", "waitid", NULL,
};

static const char *const locks[] = {
        "*pthread_mutex_*lock*", "*pthread_rwlock_*lock*", "*lll_lock_wait*", "mtx_*lock", "*lock_contended*",
        "*::read_contended*", "*::write_contended*", "*::lock_slow*", "take_gil", "ObjectMonitor::[eE]nter*",
        "runtime.lock2", "LWLockAcquire", "ProcSleep", "sqliteDefaultBusyCallback",
        "__mutex_lock*", "mutex_lock*", "rwsem_down_*", "rt_mutex_*lock*", "futex_lock_pi", "locks_lock_inode_wait",
        "fcntl_setlk", "do_lock_file_wait", "__*_sys_flock", NULL,
};

static const char *const waits_for_work[] = {
        "*pthread_cond_*wait*", "*Condvar*wait*", "*::park*", "*sem_*wait*", "ep_poll", "do_epoll_wait", "do_sys_poll",
        "do_select", "inet_csk_accept", "unix_accept", "*pipe_read", "n_tty_read", "eventfd_read", NULL,
};
// clang-format on

static bool matches(struct string name, const char *const *patterns)
{
	for (; name.text && *patterns; patterns++)
		if (!fnmatch(*patterns, name.text, 0))
			return true;
	return false;
}

struct glance glance_over(const struct model *model)
{
	struct glance glance = {model};
	VEC_FOR(binary, &model->binaries)
		if (binary->kind == CODE_KERNEL && binary->name)
			*idmap_slot(&glance.kernel_modules, binary->name) = 1;
	return glance;
}

void glance_cleanup(struct glance *glance)
{
	idmap_cleanup(&glance->kernel_modules);
	vec_free(&glance->traits);
}

static struct string name_of(struct glance *glance, uint32_t function)
{
	return model_text(glance->model, glance->model->stacks->functions.items[function].name);
}

static struct traits traits_of(struct glance *glance, uint32_t function)
{
	vec_extend_to(&glance->traits, function + 1);
	if (glance->traits.items[function].known)
		return glance->traits.items[function];
	uint32_t module = glance->model->stacks->functions.items[function].module;
	enum code_owner owner = OWNER_KERNEL;
	if (!idmap_get(&glance->kernel_modules, module))
		owner = matches(model_text(glance->model, module), runtime_modules) ? OWNER_RUNTIME : OWNER_PROGRAM;
	struct string name = name_of(glance, function);
	bool is_plumbing = !name.text || matches(name, owner == OWNER_KERNEL ? kernel_plumbing : user_plumbing);
	enum wait_kind wait = matches(name, locks) ? WAIT_LOCK : matches(name, waits_for_work) ? WAIT_WORK : WAIT_OTHER;
	return glance->traits.items[function] = (struct traits){true, is_plumbing, matches(name, joins), owner, wait};
}

enum code_owner glance_owner(struct glance *glance, uint32_t function)
{
	return traits_of(glance, function).owner;
}

// One level of a stack, as a walk from the innermost function meets it.
struct level {
	struct string name;
	enum code_owner owner;
	bool is_join;
	size_t repeats;
};

// Steps `*path` over plumbing, and then over a function and its recursive calls. False at the root.
static bool next_function(struct glance *glance, uint32_t *path, struct level *level)
{
	const struct path *paths = glance->model->stacks->paths.items;
	while (*path) {
		uint32_t function = paths[*path].function;
		struct traits traits = traits_of(glance, function);
		*level = (struct level){name_of(glance, function), traits.owner, traits.is_join};
		for (; *path && paths[*path].function == function; *path = paths[*path].parent)
			level->repeats++;
		if (!traits.is_plumbing)
			return true;
	}
	return false;
}

// The same, but a library's own calls give way to the one that the program made.
static bool next_level(struct glance *glance, uint32_t *path, struct level *level)
{
	if (!next_function(glance, path, level))
		return false;
	struct level caller;
	for (uint32_t outer = *path;
	     level->owner == OWNER_RUNTIME && next_function(glance, &outer, &caller) && caller.owner == OWNER_RUNTIME;
	     *path = outer)
		*level = caller;
	return true;
}

bool glance_has_symbol(struct string name)
{
	return name.text && name.text[0] != '[' && !strstr(name.text, "+0x");
}

void glance_add_place(struct glance *glance, uint32_t path, struct buffer *out)
{
	const char *called = NULL, *unnamed = NULL, *named = NULL;
	for (struct level level; !named && next_level(glance, &path, &level);) {
		if (level.owner == OWNER_PROGRAM && glance_has_symbol(level.name))
			named = level.name.text;
		else if (level.owner == OWNER_PROGRAM && !unnamed && level.name.text[0] != '[')
			unnamed = level.name.text;
		else if (!unnamed && (level.owner == OWNER_RUNTIME || (level.owner == OWNER_KERNEL && !called)))
			called = level.name.text;
	}
	const char *caller = named ? named : unnamed;
	buffer_add_text(out, caller ? caller : "");
	if (caller && called)
		buffer_add_text(out, named && unnamed ? " → … → " : " → ");
	buffer_add_text(out, called ? called : "");
}

bool glance_is_exit(struct glance *glance, uint32_t path)
{
	for (struct level level; next_function(glance, &path, &level) && level.owner == OWNER_KERNEL;)
		if (!strcmp(level.name.text, "zap_other_threads"))
			return true;
	return false;
}

bool glance_is_join(struct glance *glance, uint32_t path)
{
	for (struct level level; next_function(glance, &path, &level) && level.owner != OWNER_PROGRAM;)
		if (level.is_join)
			return true;
	return false;
}

// Distributions strip the name take_gil, but the interpreter has no other use for a condition with a timeout.
static bool is_gil(struct glance *glance, uint32_t caller, uint32_t called)
{
	static const char *const interpreters[] = {"python3*", "libpython3*", NULL};
	static const char *const timed_waits[] = {"*pthread_cond_timedwait*", NULL};
	return matches(model_text(glance->model, glance->model->stacks->functions.items[caller].module),
	               interpreters) &&
	       matches(name_of(glance, called), timed_waits);
}

enum wait_kind glance_wait_kind(struct glance *glance, uint32_t path)
{
	enum wait_kind kind = WAIT_OTHER;
	const struct path *paths = glance->model->stacks->paths.items;
	// Some languages link their locks into the program, a few calls deep.
	for (uint32_t own = 0, called = 0; path && own < OWN_LOCK_FRAMES; path = paths[path].parent) {
		uint32_t function = paths[path].function;
		struct traits traits = traits_of(glance, function);
		if (traits.wait == WAIT_LOCK || (kind == WAIT_WORK && !own && is_gil(glance, function, called)))
			return WAIT_LOCK;
		called = function;
		kind = traits.wait ? traits.wait : kind;
		own += traits.owner == OWNER_PROGRAM;
	}
	return kind;
}

static void write_label(const char *label, struct output *out)
{
	output_printf(out, INK_FAINT, "%*s  ", LABEL_WIDTH - 2, label);
}

// A stripped library's inner functions would fill the line before the exported one that says what it was doing. So this
// steps `*path` over two or more functions without symbols, if one of the program's with a symbol follows them.
static bool skip_unnamed(struct glance *glance, uint32_t *path)
{
	struct level level;
	uint32_t count = 0;
	for (uint32_t at = *path, outer = at; next_level(glance, &outer, &level) && level.owner == OWNER_PROGRAM;
	     at = outer, count++) {
		if (!glance_has_symbol(level.name))
			continue;
		*path = count >= 2 ? at : *path;
		return count >= 2;
	}
	return false;
}

// Writes the user or the kernel levels. Returns false if there were none.
static bool write_levels(struct glance *glance, uint32_t path, bool kernel, const char *label, struct output *out)
{
	static const enum ink inks[] = {[OWNER_PROGRAM] = INK_STRONG, [OWNER_KERNEL] = INK_KERNEL};
	const size_t joint_width = 3, more_width = 4; // " ← " and " ← …"
	size_t widest = out->width == WIDTH_UNLIMITED ? SIZE_MAX : MIN(WIDEST_NAME, out->width - LABEL_WIDTH - 10);
	SCOPED(buffer) struct buffer name = {0};
	unsigned line = 0;
	bool skips = false;
	for (struct level level; next_level(glance, &path, &level);) {
		if ((level.owner == OWNER_KERNEL) != kernel)
			continue;
		name.count = 0;
		text_escape(&name, level.name, SYNTAX_TERMINAL);
		if (level.repeats > 1)
			buffer_printf(&name, " ×%zu", level.repeats);
		bool follows_skip = EXCHANGE(skips, out->width != WIDTH_UNLIMITED && !glance_has_symbol(level.name) &&
		                                            skip_unnamed(glance, &path));
		if (skips)
			buffer_add_text(&name, " ← …");
		size_t width = text_width(string_in(&name));
		bool is_full = line && out->column + joint_width + MIN(width, widest) + more_width > out->width;
		if (is_full && line == (kernel ? KERNEL_LINES : USER_LINES)) {
			output_printf(out, INK_FAINT, "%s", follows_skip ? "" : " ← …");
			break;
		}
		if (is_full)
			output_end_line(out);
		if (is_full || !line)
			write_label(line++ ? "" : label, out);
		if (is_full || out->column > LABEL_WIDTH)
			output_printf(out, INK_FAINT, is_full ? "← " : " ← ");
		output_fitted(out, inks[level.owner], string_in(&name), widest, CUT_MIDDLE);
	}
	if (line)
		output_end_line(out);
	return line;
}

void glance_write(struct glance *glance, uint32_t path, const char *label, struct output *out)
{
	bool has_user = write_levels(glance, path, false, label, out);
	if (write_levels(glance, path, true, has_user ? "kernel" : label, out) || has_user)
		return;
	write_label(label, out);
	output_printf(out, INK_FAINT, path ? "the scheduler" : "no stack was recorded");
	output_end_line(out);
}
