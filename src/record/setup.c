#include "record/setup.h"

#include <linux/capability.h>
#include <stdio.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <time.h>

#include "base/suggest.h"
#include "record/command_line.h"
#include "record/cpus.h"

#define FIRST_PID_NAMESPACE 0xeffffffcU

static bool is_listed(const struct name_list *list, const char *name)
{
	VEC_FOR(listed, list)
		if (!strcmp(*listed, name))
			return true;
	return false;
}

static bool is_chosen(const struct record_options *options, const struct source *source)
{
	return options->sources.count ? is_listed(&options->sources, source->name) : source->by_default;
}

static bool has_stacks(const struct record_options *options, const struct source *source)
{
	if (!options->stacks.count)
		return source->stacks_by_default;
	return is_listed(&options->stacks, "all") || is_listed(&options->stacks, source->name);
}

static bool check_names(const struct name_list *list, bool for_stacks, struct error *err)
{
	const char *names[MOST_SOURCES + 2] = {"all", "none"};
	size_t count = for_stacks ? 2 : 0;
	for (const struct source *const *source = sources; *source; source++)
		names[count++] = (*source)->name;
	VEC_FOR(name, list) {
		size_t i = 0;
		while (i < count && strcmp(names[i], *name) != 0)
			i++;
		if (i == count)
			return fail_unknown(err, "source", *name, names, count);
	}
	return true;
}

bool setup_check_options(const struct record_options *options, struct error *err)
{
	if (!check_names(&options->sources, false, err) || !check_names(&options->stacks, true, err))
		return false;
	if (is_listed(&options->stacks, "none") && options->stacks.count > 1)
		return fail_usage(err, "--stacks has 'none' and something else: give one or the other");
	for (const struct source *const *source = sources; *source; source++)
		if (is_listed(&options->stacks, (*source)->name) && !is_chosen(options, *source))
			return fail_usage(err, "--stacks names '%s', which is not recorded: add it to -e",
			                  (*source)->name);
	if (options->only_command && options->pids.count)
		return fail_usage(err, "--only and --pid each choose what to record: give one of them");
	return true;
}

bool setup_check_privileges(struct error *err)
{
	struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
	struct __user_cap_data_struct held[_LINUX_CAPABILITY_U32S_3];
	if (geteuid())
		return fail(err, "recording needs root: run the same command with sudo");
	if (syscall(SYS_capget, &header, held) || !(held[0].effective & CAP_TO_MASK(CAP_SYS_ADMIN)))
		return fail(err, "recording needs root with CAP_SYS_ADMIN, which this process lacks: "
		                 "in a container, run it with --privileged");
	char self[16] = "";
	if (readlink("/proc/self", self, sizeof(self) - 1) < 0 || strtol(self, NULL, 10) != getpid())
		return fail(err,
		            "/proc does not show this PID namespace: mount its own, as 'unshare --mount-proc' does");
	return true;
}

static bool activate_sources(struct session *session, struct probe_config *config, struct error *err)
{
	static const struct source tasks_source = {
	        .name = "tasks",
	        .lost_bit = LOST_PROCESSES,
	        .handlers = {[RECORD_FORK] = tasks_on_fork,
	                     [RECORD_EXEC] = tasks_on_exec,
	                     [RECORD_EXIT] = tasks_on_exit,
	                     [RECORD_RENAME] = tasks_on_rename},
	};
	SCOPED(buffer) struct buffer names = {0};
	SCOPED(buffer) struct buffer with_stacks = {0};
	vec_push(&session->active, (struct active_source){&tasks_source});
	for (const struct source *const *each = sources; *each; each++) {
		const struct source *source = *each;
		if (!is_chosen(session->options, source))
			continue;
		if (!source->configure(session, config, has_stacks(session->options, source), err))
			return false;
		vec_push(&session->active, (struct active_source){source});
		buffer_printf(&names, "%s%s", names.count ? "," : "", source->name);
		if (has_stacks(session->options, source))
			buffer_printf(&with_stacks, "%s%s", with_stacks.count ? "," : "", source->name);
	}
	VEC_FOR(active, &session->active) {
		for (int kind = 0; kind < RECORD_KINDS; kind++) {
			if (active->source->handlers[kind]) {
				session->handlers[kind] = active->source->handlers[kind];
				session->lost_bits[kind] = active->source->lost_bit;
			}
		}
	}
	session_add_fact(session, "sources", "%s", buffer_text(&names));
	session_add_fact(session, "stacks", "%s", with_stacks.count ? buffer_text(&with_stacks) : "none");
	return true;
}

static void add_machine_facts(struct session *session)
{
	struct utsname machine;
	uname(&machine);
	session_add_fact(session, "host", "%s", machine.nodename);
	session_add_fact(session, "kernel", "%s", machine.release);
	session_add_fact(session, "cpus", "%ld", sysconf(_SC_NPROCESSORS_ONLN));
	session_add_fact(session, "recorder", "wholetrace %s", WHOLETRACE_VERSION);
}

static void add_command_facts(struct session *session, pid_t pid, char *const *command)
{
	SCOPED(buffer) struct buffer arguments = {0};
	for (; *command; command++)
		buffer_add(&arguments, *command, strlen(*command) + 1);
	TRACE_ADD(session->writer, fact, .name = trace_writer_string(session->writer, "command"),
	          .value = command_line_string(session->writer, arguments.items, arguments.count, true));
	session_add_fact(session, "command_pid", "%d", pid);
}

// Inside a PID namespace, what lies outside it has no ids or mappings that we could learn, and is not ours to see.
static void choose_scope(struct session *session, struct probe_config *config, pid_t command_pid)
{
	const struct record_options *options = session->options;
	struct stat status;
	config->pid_namespace = stat("/proc/self/ns/pid", &status) ? FIRST_PID_NAMESPACE : status.st_ino;
	session->in_pid_namespace = config->pid_namespace != FIRST_PID_NAMESPACE;
	bool narrowed = options->only_command || options->pids.count;
	config->scoped = narrowed || session->in_pid_namespace;
	config->scope_is_namespace = !narrowed;
	config->launch_pid = options->only_command ? command_pid : 0;

	SCOPED(buffer) struct buffer pids = {0};
	VEC_FOR(pid, &options->pids)
		buffer_printf(&pids, "%s%d", pids.count ? "," : "pid ", *pid);
	session_add_fact(session, "scope", "%s",
	                 options->only_command       ? "command"
	                 : pids.count                ? buffer_text(&pids)
	                 : session->in_pid_namespace ? "PID namespace"
	                                             : "machine");
}

static uint32_t default_ring_bytes(unsigned cpu_count)
{
	uint32_t bytes = 16 << 20;
	while (bytes > 2 << 20 && (uint64_t)bytes * cpu_count > 256 << 20)
		bytes /= 2;
	return bytes;
}

bool setup_session(struct session *session, pid_t command_pid, char *const *command, struct error *err)
{
	unsigned cpu_count;
	struct probe_config config = {0};
	if (!cpus_count(&cpu_count, err) || !activate_sources(session, &config, err))
		return false;
	if (getrandom(&config.seal_secret, sizeof(config.seal_secret), GRND_INSECURE) < 0)
		return fail_os(err, "getting a random number");
	config.ring_bytes =
	        session->options->buffer_bytes ? session->options->buffer_bytes : default_ring_bytes(cpu_count);
	config.most_copy_bytes = MIN(config.ring_bytes / 4, MOST_COPY_BYTES);
	choose_scope(session, &config, command_pid);
	add_machine_facts(session);
	if (command_pid)
		add_command_facts(session, command_pid, command);

	const char *groups[MOST_SOURCES + 1] = {0};
	for (size_t i = 0; i < session->active.count; i++)
		groups[i] = session->active.items[i].source->name;
	return probes_load(&config, cpu_count, groups, &session->probes, err);
}
