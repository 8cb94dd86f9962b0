// Usage: unwind_steps start|trap COMMAND...
//
// Runs a command one instruction at a time, threads included, keeps the true list of its calls, and holds the
// unwinder to it at every step. Prints "VERDICT PATH LINKED_ADDRESS" for each step that is not right, and then
// "steps COUNT". The command must not handle signals or switch stacks. Steps are slow, so with `trap` they begin
// only when the command executes int3, and the calls made before then are taken from the unwinder.
#include <signal.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>

#include "support/process_code.h"

enum {
	COPY_BYTES = 64 << 10,
	RED_ZONE_BYTES = 128,
	CODE_SEGMENT_32_BIT = 0x23,
	INSTRUCTION_MOST_BYTES = 15,
};

struct call {
	uint64_t slot, return_address;
};

struct thread {
	pid_t tid;
	uint64_t last_ip, last_sp;
	VEC(struct call) calls;
};

static VEC(struct thread) threads;
static struct process_code process;
static struct unwind_cache *cache;
static uint64_t step_count, seed = 1;

static struct thread *thread_of(pid_t tid)
{
	VEC_FOR(thread, &threads)
		if (thread->tid == tid)
			return thread;
	vec_push(&threads, (struct thread){.tid = tid});
	return &threads.items[threads.count - 1];
}

static struct unwind_input capture(pid_t tid)
{
	static uint8_t copy[COPY_BYTES];
	struct user_regs_struct at;
	ptrace(PTRACE_GETREGS, tid, NULL, &at);
	ssize_t size = process_vm_readv(tid, &(struct iovec){copy, sizeof(copy)}, 1,
	                                &(struct iovec){(void *)(at.rsp - RED_ZONE_BYTES), sizeof(copy)}, 1, 0);
	return (struct unwind_input){
	        .registers = {at.rax, at.rdx, at.rcx, at.rbx, at.rsi, at.rdi, at.rbp, at.rsp, at.r8, at.r9, at.r10,
	                      at.r11, at.r12, at.r13, at.r14, at.r15, at.rip},
	        .is_32_bit = at.cs == CODE_SEGMENT_32_BIT,
	        .stack = copy + RED_ZONE_BYTES,
	        .stack_bytes = MAX(size - RED_ZONE_BYTES, 0),
	        .red_zone_bytes = RED_ZONE_BYTES,
	        .find_code = process_code_find,
	        .context = &process,
	};
}

static void follow_calls(struct thread *thread, const struct unwind_input *input)
{
	uint64_t ip = input->registers[REG_IP], sp = input->registers[REG_SP], top = 0;
	size_t word_bytes = input->is_32_bit ? 4 : 8;
	memcpy(&top, input->stack, word_bytes);
	while (thread->calls.count && thread->calls.items[thread->calls.count - 1].slot < sp)
		thread->calls.count--;
	bool pushed_next = sp == thread->last_sp - word_bytes && top - thread->last_ip - 1 < INSTRUCTION_MOST_BYTES;
	if (pushed_next && ip != top)
		vec_push(&thread->calls, (struct call){sp, top});
	thread->last_ip = ip;
	thread->last_sp = sp;
}

static void assume_calls(struct thread *thread, const struct unwind_input *input)
{
	static struct unwind_result result;
	struct unwind_dependencies dependencies;
	unwind(input, cache, &result, &dependencies);
	for (size_t frame = result.frame_count - 1, i = dependencies.slot_count; frame && i--;) {
		uint64_t word = 0;
		memcpy(&word, input->stack + dependencies.slots[i].offset, input->is_32_bit ? 4 : 8);
		if (word - 1 != result.frames[frame])
			continue;
		vec_push(&thread->calls, (struct call){input->registers[REG_SP] + dependencies.slots[i].offset, word});
		frame--;
	}
}

// NULL if the unwinder is right.
static const char *judge(const struct thread *thread, const struct unwind_input *input)
{
	static struct unwind_result result;
	unwind(input, cache, &result, NULL);
	if (!dependencies_suffice(input, cache, &seed))
		return "unsound";
	size_t left = thread->calls.count;
	for (size_t i = 1; i < result.frame_count; i++) {
		while (left && thread->calls.items[left - 1].return_address - 1 != result.frames[i])
			left--;
		if (!left--)
			return "invented";
	}
	if (!result.complete)
		return "incomplete";
	return result.frame_count == thread->calls.count + 1 ? NULL : "skipped";
}

static void check_step(pid_t tid)
{
	struct unwind_input input = capture(tid);
	uint64_t ip = input.registers[REG_IP];
	if (!process_code_at(&process, ip))
		process_code_update(&process, tid, input.is_32_bit);
	struct thread *thread = thread_of(tid);
	if (!step_count++)
		assume_calls(thread, &input);
	follow_calls(thread, &input);
	const char *verdict = judge(thread, &input);
	const struct mapped_code *mapping = process_code_at(&process, ip);
	if (verdict && mapping)
		printf("%s %s %#lx\n", verdict, mapping->path, ip - mapping->code.bias);
}

int main(int argc, char **argv)
{
	if (argc < 3)
		return 2;
	pid_t child = fork();
	if (child == 0) {
		ptrace(PTRACE_TRACEME, 0, NULL, NULL);
		execvp(argv[2], argv + 2);
		_exit(127);
	}
	cache = mem_zalloc(unwind_cache_size());
	int status = 0;
	if (!strcmp(argv[1], "trap") && waitpid(child, &status, 0) == child)
		ptrace(PTRACE_CONT, child, NULL, NULL);
	for (pid_t tid; (tid = waitpid(-1, &status, __WALL)) > 0;) {
		if (!WIFSTOPPED(status))
			continue;
		bool is_ours = WSTOPSIG(status) == SIGTRAP || WSTOPSIG(status) == SIGSTOP;
		if (!step_count && !is_ours) {
			ptrace(PTRACE_CONT, tid, NULL, (long)WSTOPSIG(status));
			continue;
		}
		if (!step_count)
			ptrace(PTRACE_SETOPTIONS, tid, NULL, PTRACE_O_TRACECLONE | PTRACE_O_EXITKILL);
		check_step(tid);
		ptrace(PTRACE_SINGLESTEP, tid, NULL, is_ours ? 0L : WSTOPSIG(status));
	}
	process_code_cleanup(&process);
	printf("steps %lu\n", step_count);
	return status != 0;
}
