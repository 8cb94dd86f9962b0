#include "report/export/redaction.h"

#include <pwd.h>
#include <sys/utsname.h>

#include "trace/plain_weights.h"
#include "trace/start_time.h"
#include "trace/transitions.h"

// Each list has a space on either side of each entry.
static const char *const fields[TREAT_COUNT] = {
        [TREAT_NAME] = " process.name process_name.name thread.name thread_name.name binary.name "
                       "jit_code.function counter.name counter.unit tally.name event.provider event.name "
                       "interrupt.name interrupt.module interrupt.function lost.reason disk_io.disk ",
        [TREAT_PATH] = " process.cgroup throttle.cgroup disk_io.path file_operation.path "
                       "file_operation.target file_operation.asked_path fault.path vm_change.path ",
        [TREAT_WORD] = " priority.policy migration.reason interrupt.kind syscall.name syscall.error disk_io.op "
                       "disk_io.kind disk_io.priority file_operation.op file_operation.call file_operation.flags "
                       "file_operation.error fault.op fault.kind vm_change.op vm_change.kind vm_change.protection "
                       "heap_change.op network.op network.protocol ipc.op ipc.protocol ipc.signal_name tally.unit "
                       "idle.state event.kind ",
        // With its build id, a binary's source paths would be looked up again.
        [TREAT_DROP] = " process.command_line binary.path binary.build_id ",
};

static const char kept_facts[] =
        " " FACT_FORMAT " " FACT_PLAIN_WEIGHTS " " FACT_START_TIME " " FACT_START_SINCE_BOOT " " FACT_TRANSITION
        " " FACT_FIRMWARE " " FACT_LOADER " " FACT_RECORDING_FROM " " FACT_INITCALLS
        " system clock recorder scope sources stacks sample_hz command_pid architecture cpus cpu_model cpu_governor memory_bytes "
        "swap_bytes page_bytes unreported_switches uncounted_stretches ";

static bool has_entry(const char *list, const char *first, const char *second)
{
	SCOPED(mem) char *entry = mem_printf(" %s%s%s ", first, second ? "." : "", second ? second : "");
	return list && !strchr(first, ' ') && strstr(list, entry);
}

enum treatment redaction_of_field(const struct event_type *type, const struct event_field *field)
{
	for (enum treatment treatment = 0; treatment < TREAT_COUNT; treatment++)
		if (has_entry(fields[treatment], type->name, field->name))
			return treatment;
	return TREAT_TEXT;
}

static bool is(const struct model *model, uint32_t file_id, const char *word)
{
	const char *text = model_text(model, model_string(model, file_id)).text;
	return text && !strcmp(text, word);
}

// Those that are modules, drivers and phases stay. Others are titles of windows, names of units, or anything.
enum treatment redaction_of_subject(const struct model *model, const struct event_event *event)
{
	bool is_phase = is(model, event->provider, BOOT_PROVIDER) && is(model, event->name, PHASE_EVENT);
	return is_phase || is(model, event->kind, "call") || is(model, event->provider, DRIVERS_PROVIDER) ? TREAT_NAME
	                                                                                                  : TREAT_TEXT;
}

enum treatment redaction_of_fact(const char *name)
{
	if (has_entry(" kernel os ", name, NULL))
		return TREAT_NAME;
	return has_entry(kept_facts, name, NULL) ? TREAT_WORD : TREAT_DROP;
}

const char *redaction_apply(struct disguises *disguises, enum treatment treatment, struct string text)
{
	switch (treatment) {
	case TREAT_TEXT:
		return disguise_text(disguises, text);
	case TREAT_NAME:
		return disguise_name(disguises, text.text);
	case TREAT_PATH:
		return disguise_path(disguises, text);
	case TREAT_WORD:
		return text.text;
	default:
		return NULL;
	}
}

struct learner {
	const struct model *model;
	struct disguises *disguises;
};

static void learn_fact(void *context, const void *row)
{
	static const char *const hints[] = {"host", "user", "computer", "domain"};
	const struct learner *learner = context;
	const struct model *model = learner->model;
	const struct fact_event *fact = row;
	const char *name = model_text(model, model_string(model, fact->name)).text;
	for (size_t i = 0; name && i < COUNT_OF(hints); i++)
		if (strcasestr(name, hints[i]))
			disguises_learn_name(learner->disguises,
			                     model_text(model, model_string(model, fact->value)).text);
}

bool redaction_learn(struct model *model, struct disguises *disguises, struct error *err)
{
	struct utsname machine;
	uname(&machine);
	const struct passwd *user = getpwuid(getuid());
	disguises_learn_name(disguises, machine.nodename);
	disguises_learn_name(disguises, user ? user->pw_name : NULL);
	disguises_learn_name(disguises, getenv("SUDO_USER"));
	VEC_FOR(text, &model->strings.all)
		disguises_learn_homes(disguises, text->text);
	return model_each(model, EVENT_fact, learn_fact, &(struct learner){model, disguises}, err);
}
