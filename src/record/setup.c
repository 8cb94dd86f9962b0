#include "record/setup.h"
#include "record/machine.h"

#include <linux/capability.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "record/choice.h"
#include "record/command_line.h"
#include "record/cpus.h"

#define FIRST_PID_NAMESPACE 0xeffffffcU
#define PRIORITY_OF_NICE_0 120

bool setup_check_options(const struct record_options *options, struct error *err)
{
	if (options->only_command && options->pids.count)
		return fail_usage(err, "--only and --pid each choose what to record: give one of them");
	if (options->ring_bytes && (options->max_size_bytes || options->file_mode != FILE_STOP))
		return fail_usage(err, "--ring records to memory, so it takes no --max-size, --circular or --rotate");
	if (options->keep_files && options->file_mode != FILE_ROTATE)
		return fail_usage(err, "--keep counts the files of --rotate: add that");
	return choice_check(options, err);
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

static void add_sources_fact(struct session *session, const char *name, source_bits bits)
{
	SCOPED(buffer) struct buffer names = {0};
	choice_list(bits, &names);
	session_add_fact(session, name, "%s", buffer_text(&names));
}

static bool activate_sources(struct session *session, struct source_choice choice, struct error *err)
{
	for (enum source_id id = 0; id < SOURCE_COUNT; id++) {
		const struct source *source = sources[id];
		if (!(choice.sources >> id & 1))
			continue;
		vec_push(&session->active, (struct active_source){source, id});
		if (source->configure && !source->configure(session, &session->probes->config, err))
			return false;
		for (int kind = 0; kind < RECORD_KINDS; kind++) {
			if (source->handlers[kind]) {
				session->handlers[kind] = source->handlers[kind];
				session->lost_bits[kind] |= source->lost_bit;
			}
		}
	}
	add_sources_fact(session, "sources", choice.sources);
	add_sources_fact(session, "stacks", choice.stacks);
	return true;
}

static void add_machine_facts(struct session *session)
{
	machine_add_facts(session);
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
	struct probe_config config = {.recorder_priority = PRIORITY_OF_NICE_0 + getpriority(PRIO_PROCESS, 0)};
	struct source_choice choice;
	SCOPED(buffer) struct buffer left_out = {0};
	if (!cpus_count(&cpu_count, err) || !kernel_features_read(&session->kernel, err) ||
	    !choice_make(session->options, &session->kernel, &choice, &left_out, err))
		return false;
	if (left_out.count)
		session_add_fact(session, "unavailable", "%s", buffer_text(&left_out));
	config.sources = choice.sources;
	config.stacks = choice.stacks;
	if (getrandom(&config.seal_secret, sizeof(config.seal_secret), GRND_INSECURE) < 0)
		return fail_os(err, "getting a random number");
	config.ring_bytes =
	        session->options->buffer_bytes ? session->options->buffer_bytes : default_ring_bytes(cpu_count);
	config.most_copy_bytes = MIN(config.ring_bytes / 4, MOST_COPY_BYTES);
	session->command_pid = command_pid;
	session->command_name = command_pid ? *command : NULL;
	choose_scope(session, &config, command_pid);
	add_machine_facts(session);
	if (command_pid)
		add_command_facts(session, command_pid, command);
	config.direct_kernel_reads = kernel_has_name(&session->kernel, "bpf_rdonly_cast");
	return probes_open(&config, cpu_count, &session->kernel, &session->probes, err) &&
	       activate_sources(session, choice, err) && probes_load(session->probes, err);
}
