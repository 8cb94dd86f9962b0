// Usage: empty_probe HZ COMMAND...
//
// Runs a command while a BPF program that does nothing samples every CPU: the least that any sampler can cost.
#include <bpf/bpf.h>
#include <err.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/units.h"

static void sample_cpu(int cpu, long hz, int program_fd)
{
	struct perf_event_attr attributes = {
	        .type = PERF_TYPE_SOFTWARE,
	        .size = sizeof(attributes),
	        .config = PERF_COUNT_SW_CPU_CLOCK,
	        .sample_period = NS_PER_S / hz,
	};
	int fd = (int)syscall(SYS_perf_event_open, &attributes, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);
	bool is_offline = fd < 0 && errno == ENODEV;
	if (!is_offline && (fd < 0 || ioctl(fd, PERF_EVENT_IOC_SET_BPF, program_fd)))
		err(1, "sampling CPU %d", cpu);
}

int main(int argc, char **argv)
{
	long hz = argc >= 3 ? strtol(argv[1], NULL, 10) : 0;
	if (hz <= 0)
		errx(2, "usage: empty_probe HZ COMMAND...");
	const struct bpf_insn return_zero[] = {{.code = BPF_ALU64 | BPF_MOV | BPF_K}, {.code = BPF_JMP | BPF_EXIT}};
	int program_fd = bpf_prog_load(BPF_PROG_TYPE_PERF_EVENT, "empty", "Dual MIT/GPL", return_zero,
	                               COUNT_OF(return_zero), NULL);
	if (program_fd < 0)
		err(1, "loading the probe");
	for (int cpu = 0; cpu < sysconf(_SC_NPROCESSORS_CONF); cpu++)
		sample_cpu(cpu, hz, program_fd);

	pid_t child = fork();
	if (child == 0) {
		execvp(argv[2], argv + 2);
		err(127, "%s", argv[2]);
	}
	int status;
	return child < 0 || waitpid(child, &status, 0) < 0 || status;
}
