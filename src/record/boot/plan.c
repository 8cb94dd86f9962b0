#include "record/boot/plan.h"

#include <inttypes.h>

#include "base/units.h"
#include "record/boot/properties.h"
#include "record/choice.h"

const char *const boot_scenario_names[] = {"boot", "shutdown", "suspend", "hibernate", "cycle"};

// clang-format off
#define NUMBERS(N) \
	N(runs, BOOT_MOST_RUNS) N(taken, INT_MAX) N(under_way, 1) N(confirmed, 1) N(initcalls, 1) N(until_stopped, 1) \
	N(idle_ns, BOOT_LONGEST_NS) N(after_ns, BOOT_LONGEST_NS) N(limit_ns, BOOT_LONGEST_NS) N(wake_ns, BOOT_LONGEST_NS) \
	N(uid, UINT32_MAX) N(gid, UINT32_MAX) N(sample_hz, MOST_SAMPLE_HZ) N(buffer_bytes, MOST_BUFFER_BYTES) \
	N(size_bytes, INT64_MAX)
#define TEXTS(T) T(folder) T(prefix) T(tag) T(extension) T(log_name) T(note) T(sources) T(stacks)
// clang-format on

#define LAST_LINE "complete"

struct boot_plan boot_plan_default(void)
{
	return (struct boot_plan){.runs = 1,
	                          .initcalls = true,
	                          .idle_ns = 10 * NS_PER_S,
	                          .limit_ns = 600 * NS_PER_S,
	                          .wake_ns = 30 * NS_PER_S,
	                          .folder = ".",
	                          .extension = "wtr"};
}

bool boot_plan_take_options(struct boot_plan *plan, const struct record_options *options, struct error *err)
{
	if (options->only_command || options->pids.count || options->file_mode != FILE_STOP)
		return fail_usage(err, "a boot, a shutdown or a sleep is recorded for the whole machine, to one file");
	if (!choice_check(options, err))
		return false;
	SCOPED(buffer) struct buffer words = {0}, stacks = {0};
	struct source_choice choice = choice_wanted(options);
	buffer_add_text(&words, "drivers");
	if (!options->profiles.count && !options->sources.count) {
		buffer_add_char(&words, ',');
		choice_list(choice.sources, &words);
	}
	VEC_FOR(profile, &options->profiles)
		VEC_FOR(word, &profile->sources)
			buffer_printf(&words, ",%s", word->text);
	VEC_FOR(name, &options->sources)
		buffer_printf(&words, ",%s", *name);
	if (words.count >= sizeof(plan->sources))
		return fail_usage(err, "the names of the sources take over %zu bytes", sizeof(plan->sources) - 1);
	choice_list(choice.stacks, &stacks);
	SET_TEXT(plan->sources, buffer_text(&words));
	SET_TEXT(plan->stacks, buffer_text(&stacks));
	plan->sample_hz = options->sample_hz;
	plan->buffer_bytes = options->buffer_bytes;
	plan->size_bytes = MAX(options->max_size_bytes, options->ring_bytes);
	return true;
}

// As a profile, so that a source which is not there so early is left out rather than an error.
bool boot_plan_make_options(const struct boot_plan *plan, struct record_options *options, struct error *err)
{
	SCOPED(mem) char *text = mem_printf("sources = %s", plan->sources);
	vec_push(&options->profiles, (struct profile){0});
	options->sample_hz = plan->sample_hz;
	options->sample_hz_given = plan->sample_hz;
	options->buffer_bytes = plan->buffer_bytes;
	return profile_parse("the armed plan", text, strlen(text), options->profiles.items, err) &&
	       record_options_set(options, "stacks", plan->stacks, err);
}

bool boot_plan_check(const struct boot_plan *plan, struct error *err)
{
	if (plan->runs < 1 || plan->runs > BOOT_MOST_RUNS)
		return fail_usage(err, "the number of runs must be from 1 to %d", BOOT_MOST_RUNS);
	if (MAX(MAX(plan->idle_ns, plan->after_ns), MAX(plan->limit_ns, plan->wake_ns)) > BOOT_LONGEST_NS)
		return fail_usage(err, "no time can be longer than a week");
	if (plan->limit_ns <= MAX(plan->idle_ns, plan->after_ns))
		return fail_usage(err, "the time limit, %s, must be longer than the times that are waited for",
		                  format_duration(plan->limit_ns).text);
	if (plan->wake_ns < 5 * NS_PER_S)
		return fail_usage(err, "the machine must sleep for at least 5 s, or the kernel may refuse to");
	if (plan->until_stopped && (plan->scenario != BOOT_SCENARIO_BOOT || plan->runs > 1))
		return fail_usage(err, "only the trace of one boot can go on until it is stopped");
	if (strchr(plan->folder, '\n'))
		return fail_usage(err, "the folder's name cannot hold a line break");
	return !strpbrk(plan->tag, "/\n") || fail_usage(err, "'%s' cannot be part of a file's name", plan->tag);
}

static void add_text(struct buffer *out, const char *name, const char *text)
{
	buffer_printf(out, "%s=", name);
	for (; *text; text++)
		buffer_add(out, *text == '\n' ? " " : text, 1);
	buffer_add_char(out, '\n');
}

void boot_plan_format(const struct boot_plan *plan, struct buffer *out)
{
	add_text(out, "scenario", boot_scenario_names[plan->scenario]);
#define ADD_NUMBER(name, most) buffer_printf(out, #name "=%" PRId64 "\n", (int64_t)plan->name);
#define ADD_TEXT(name) add_text(out, #name, plan->name);
	NUMBERS(ADD_NUMBER)
	TEXTS(ADD_TEXT)
	add_text(out, LAST_LINE, "1");
}

bool boot_plan_parse(char *text, struct boot_plan *plan_out, struct error *err)
{
	struct properties block;
	properties_next(&text, &block);
	*plan_out = (struct boot_plan){0};
	while (plan_out->scenario < BOOT_SCENARIO_COUNT &&
	       strcmp(properties_text(&block, "scenario"), boot_scenario_names[plan_out->scenario]) != 0)
		plan_out->scenario++;
#define GET_NUMBER(name, most) plan_out->name = properties_number(&block, #name, most);
#define GET_TEXT(name) SET_TEXT(plan_out->name, properties_text(&block, #name));
	NUMBERS(GET_NUMBER)
	TEXTS(GET_TEXT)
	return (plan_out->scenario < BOOT_SCENARIO_COUNT && properties_number(&block, LAST_LINE, 1) &&
	        boot_plan_check(plan_out, err) && plan_out->taken <= boot_plan_step_count(plan_out)) ||
	       fail(err, "it is damaged");
}

int64_t boot_plan_step_count(const struct boot_plan *plan)
{
	return plan->scenario == BOOT_SCENARIO_CYCLE ? 2 * plan->runs : plan->runs;
}

int64_t boot_plan_run(const struct boot_plan *plan, int64_t step)
{
	return 1 + (plan->scenario == BOOT_SCENARIO_CYCLE ? step / 2 : step);
}

enum boot_scenario boot_plan_step(const struct boot_plan *plan, int64_t step)
{
	if (plan->scenario != BOOT_SCENARIO_CYCLE)
		return plan->scenario;
	return step % 2 ? BOOT_SCENARIO_BOOT : BOOT_SCENARIO_SHUTDOWN;
}

char *boot_plan_file_name(const struct boot_plan *plan, int64_t step)
{
	return mem_printf("%s%s%s_%" PRId64 ".%s", plan->prefix, boot_scenario_names[boot_plan_step(plan, step)],
	                  plan->tag, boot_plan_run(plan, step), plan->extension);
}
