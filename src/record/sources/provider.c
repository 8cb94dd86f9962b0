// Programs' own events (docs/sdk.md). This finds the programs, and provider_events.c reads them.
#include "base/units.h"
#include "control/provider_filter.h"
#include "record/clock.h"
#include "record/provider_events.h"
#include "record/session.h"

// Looking through a process's mappings takes a time that the process chooses.
#define JOINING_NS (10 * NS_PER_MS)

struct providers {
	struct buffer request;
	VEC(struct opening {
		uint32_t pid;
		int64_t time_ns;
	}) openings;         // of channels that have not been sent to us, the oldest first
	struct idmap listed; // their pids
};

static bool check_word(const char *word, struct error *err)
{
	SCOPED(buffer) struct buffer request = {0};
	return provider_filter_add(word, PROVIDER_STACKS_NEVER, &request, err);
}

static bool add_filter(const char *word, enum provider_stacks stacks, struct buffer *request, struct error *err)
{
	return strncmp(word, PROVIDER_PREFIX, strlen(PROVIDER_PREFIX)) != 0 ||
	       provider_filter_add(word, stacks, request, err);
}

static bool configure(struct session *session, struct probe_config *config, struct error *err)
{
	const struct record_options *options = session->options;
	struct providers *providers = session->states[SOURCE_provider] = mem_zalloc(sizeof(*providers));
	enum provider_stacks stacks = config->stacks & SOURCE_BIT(provider) ? PROVIDER_STACKS_ALWAYS
	                              : options->stacks.count               ? PROVIDER_STACKS_NEVER
	                                                                    : PROVIDER_STACKS_IF_ASKED;
	config->channel_bytes = CHANNEL_FILE_BYTES;
	VEC_FOR(word, &options->sources)
		if (!add_filter(*word, stacks, &providers->request, err))
			return false;
	VEC_FOR(profile, &options->profiles)
		VEC_FOR(word, &profile->sources)
			if (!add_filter(word->text, stacks, &providers->request, err))
				return false;
	return true;
}

static bool start(struct session *session, struct error *err)
{
	struct providers *providers = session->states[SOURCE_provider];
	if (!transport_listen(session, &provider_client, buffer_text(&providers->request), err))
		return false;
	VEC_FOR(process, &session->tasks.processes)
		if ((*process)->id && (*process)->space.mappings.count)
			transport_join(session, CHANNEL_PROVIDERS, (*process)->mapper.pid);
	return true;
}

static void on_opening(struct session *session, const struct ring_entry *entry)
{
	struct providers *providers = session->states[SOURCE_provider];
	const struct channel_opening_record *record = (const void *)entry->record;
	const struct process *process = session->tasks.by_tid[record->head.tid].process;
	if (!process || transport_has_file(session, record->inode) ||
	    idmap_get(&providers->listed, process->mapper.pid))
		return;
	*idmap_slot(&providers->listed, process->mapper.pid) = 1;
	vec_push(&providers->openings, (struct opening){process->mapper.pid, (int64_t)record->head.time_ns});
}

static void join_new_programs(struct session *session)
{
	struct providers *providers = session->states[SOURCE_provider];
	struct opening *openings = providers->openings.items;
	size_t done = 0;
	for (int64_t until_ns = probe_clock_ns() + JOINING_NS;
	     done < providers->openings.count && probe_clock_ns() < until_ns; done++) {
		idmap_remove(&providers->listed, openings[done].pid);
		transport_join_late(session, CHANNEL_PROVIDERS, openings[done].pid, openings[done].time_ns);
	}
	if (done)
		memmove(openings, openings + done, (providers->openings.count -= done) * sizeof(*openings));
}

static void forget(struct session *session)
{
	transport_each(session, CHANNEL_PROVIDERS, provider_forget);
}

static void free_state(void *state)
{
	struct providers *providers = state;
	buffer_cleanup(&providers->request);
	vec_free(&providers->openings);
	idmap_cleanup(&providers->listed);
	free(providers);
}

const struct source provider_source = {
        .name = "provider",
        .argument = "NAME[:KEYWORDS[:LEVEL]]",
        .about = "The events, spans, frames and counters of programs that use wholetrace.h",
        .lost_bit = LOST_EVENTS,
        .handlers = {[RECORD_CHANNEL] = on_opening},
        .check_word = check_word,
        .configure = configure,
        .start = start,
        .poll = join_new_programs,
        .forget = forget,
        .free = free_state,
};
