// `churn many COUNT PROGRAM` runs `PROGRAM brief` that many times, two at a time.
// `churn reuse FIRST SECOND` runs `FIRST brief`, then `SECOND brief` under the same pid.
#include <fcntl.h>
#include <linux/sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "workload.h"

// A `pid` of 0 leaves the choice to the kernel.
static int launch(const char *program, int pid)
{
	struct clone_args how = {
	        .exit_signal = SIGCHLD, .set_tid = pid ? (uintptr_t)&pid : 0, .set_tid_size = pid != 0};
	int child = syscall(SYS_clone3, &how, sizeof(how));
	REQUIRE(child >= 0);
	if (child == 0) {
		dup2(open("/dev/null", O_WRONLY), STDOUT_FILENO);
		execl(program, program, "brief", NULL);
		_exit(127);
	}
	return child;
}

static void reap(void)
{
	int status;
	REQUIRE(wait(&status) > 0 && status == 0);
}

int main(int argc, char **argv)
{
	REQUIRE(argc == 4);
	int child = launch(argv[strcmp(argv[1], "reuse") ? 3 : 2], 0);
	if (!strcmp(argv[1], "reuse")) {
		reap();
		launch(argv[3], child);
	} else {
		for (long left = strtol(argv[2], NULL, 10) - 1; left > 0; left--) {
			launch(argv[3], 0);
			reap();
		}
	}
	reap();
	report(", \"child\": %d", child);
	return 0;
}
