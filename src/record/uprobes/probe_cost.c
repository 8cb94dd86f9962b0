#include "record/uprobes/probe_cost.h"

#include <fcntl.h>

#include "base/units.h"
#include "record/clock.h"
#include "record/probe/records/uprobes.h"
#include "record/tasks.h"

enum {
	ROUNDS = 101,
	RETURN_OFFSET = 2
};

__asm__(".pushsection .text\n"
        "trial_emulated: push %rbp; pop %rbp; ret\n"
        "trial_stepped: xor %eax, %eax; ret\n"
        ".popsection");
extern void trial_emulated(void) __attribute__((visibility("hidden")));
extern void trial_stepped(void) __attribute__((visibility("hidden")));

static void (*const trials[])(void) = {trial_emulated, trial_stepped};

static void plan_trials(struct plan *plan)
{
	SCOPED(buffer) struct buffer maps = {0};
	struct mapping_notice code;
	proc_read(getpid(), "maps", &maps, 1 << 30);
	for (char *rest = buffer_text(&maps); maps_next(&rest, &code);) {
		for (size_t i = 0; i < 2 * COUNT_OF(trials); i++) {
			uint64_t within = (uintptr_t)trials[i / 2] + (i % 2 ? RETURN_OFFSET : 0) - code.start;
			union uprobe_cookie cookie = {.site = i % 2, .flags = SITE_IS_TRIAL};
			if (within < code.size)
				vec_push(&plan->uprobes, (struct uprobe){code.offset + within, 0, cookie.word});
		}
	}
}

static int compare_times(const void *left, const void *right)
{
	return COMPARE(*(const int64_t *)left, *(const int64_t *)right);
}

static int64_t median(int64_t times_ns[ROUNDS])
{
	qsort(times_ns, ROUNDS, sizeof(*times_ns), compare_times);
	return times_ns[ROUNDS / 2];
}

static struct probe_cost time_trial(void (*trial)(void), const volatile int64_t *moments_ns)
{
	int64_t whole_ns[ROUNDS], inside_ns[ROUNDS];
	for (int round = 0; round < ROUNDS; round++) {
		int64_t start_ns = clock_ns(CLOCK_MONOTONIC);
		trial();
		whole_ns[round] = clock_ns(CLOCK_MONOTONIC) - start_ns;
		inside_ns[round] = moments_ns[1] - moments_ns[0];
	}
	return (struct probe_cost){median(whole_ns), median(inside_ns)};
}

void probe_cost_measure(struct probes *probes, struct placements *placements, struct probe_cost costs[2])
{
	SCOPED(vec) struct plan plan = {0};
	plan_trials(&plan);
	SCOPED(fd) int fd = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
	const int64_t *moments_ns = probes_map_array(probes, "function_trial");
	struct placement *placement = placement_start(placements, &plan, fd, getpid(), 0);
	const struct placement_outcome *outcome = placement_wait(placement, 60 * NS_PER_S);
	for (size_t i = 0; moments_ns && outcome && !outcome->problem && i < COUNT_OF(trials); i++)
		costs[i] = time_trial(trials[i], moments_ns);
	placement_end(placements, placement);
}
