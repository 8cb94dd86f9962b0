// Processes whose threads do not begin and end in the usual order.
//
//   edges headless          the first thread exits; a second answers each byte of input with a line
//   edges exec PROGRAM      a second thread calls exec
//   edges vfork PROGRAM     a child naps in its parent's address space, then calls exec
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "workload.h"

static pthread_t first_thread;

FRAME static void *outlive_first(void *unused)
{
	REQUIRE(!pthread_join(first_thread, NULL));
	report("%s", "");
	for (char order; read(STDIN_FILENO, &order, 1) == 1; report("%s", "")) {
		burn(60);
		nap(1000);
	}
	return unused;
}

FRAME static void *replace_program(void *arguments)
{
	char **words = arguments;
	nap(1000);
	execv(words[0], words);
	give_up("execv");
}

// NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork): this is the case to be traced
FRAME static void borrow_memory(char **arguments)
{
	pid_t child = vfork();
	if (!child)
		replace_program(arguments);
	int status;
	REQUIRE(waitpid(child, &status, 0) == child && status == 0);
}
// NOLINTEND(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork)

int main(int argc, char **argv)
{
	REQUIRE(argc >= 2);
	if (!strcmp(argv[1], "headless")) {
		first_thread = pthread_self();
		start_thread(outlive_first, NULL);
		pthread_exit(NULL);
	}
	if (!strcmp(argv[1], "exec"))
		pthread_join(start_thread(replace_program, argv + 2), NULL);
	borrow_memory(argv + 2);
	report("%s", "");
	return 0;
}
