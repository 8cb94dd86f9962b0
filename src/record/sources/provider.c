// Programs' own events (docs/sdk.md). This finds the programs, and provider_events.c reads them.
#include "base/parse.h"
#include "control/provider_filter.h"
#include "record/programs/provider_events.h"
#include "record/session.h"

static bool check_word(const char *word, struct error *err)
{
	SCOPED(buffer) struct buffer request = {0};
	return provider_filter_add(word, PROVIDER_STACKS_NEVER, &request, err);
}

static bool configure(struct session *session, struct probe_config *config, struct error *err)
{
	const struct record_options *options = session->options;
	struct buffer *request = session->states[SOURCE_provider] = mem_zalloc(sizeof(*request));
	enum provider_stacks stacks = config->stacks & SOURCE_BIT(provider) ? PROVIDER_STACKS_ALWAYS
	                              : options->stacks.count               ? PROVIDER_STACKS_NEVER
	                                                                    : PROVIDER_STACKS_IF_ASKED;
	config->channel_bytes = CHANNEL_FILE_BYTES;
	SOURCE_WORDS_FOR(word, options)
		if (starts_with(word.text, PROVIDER_PREFIX) && !provider_filter_add(word.text, stacks, request, err))
			return false;
	return true;
}

static bool start(struct session *session, struct error *err)
{
	if (!transport_listen(session, &provider_client, buffer_text(session->states[SOURCE_provider]), err))
		return false;
	VEC_FOR(process, &session->tasks.processes)
		if ((*process)->id && (*process)->space.mappings.count)
			transport_join(session, CHANNEL_PROVIDERS, (*process)->mapper.pid);
	return true;
}

static void forget(struct session *session)
{
	transport_each(session, CHANNEL_PROVIDERS, provider_forget);
}

static void free_state(void *request)
{
	buffer_cleanup(request);
	free(request);
}

const struct source provider_source = {
        .name = "provider",
        .argument = "NAME[:KEYWORDS[:LEVEL]]",
        .about = "The events, spans, frames and counters of programs that use wholetrace.h",
        .lost_bit = LOST_EVENTS,
        .handlers = {[RECORD_CHANNEL] = transport_on_opening},
        .check_word = check_word,
        .configure = configure,
        .start = start,
        .forget = forget,
        .free = free_state,
};
