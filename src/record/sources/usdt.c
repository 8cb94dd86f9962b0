#include "record/uprobes/targets.h"
#include "record/uprobes/usdt_plan.h"

struct usdt {
	struct targets targets;
	struct usdt_site *sites;
	struct buffer fields;
};

static void adopt(struct session *session, const struct plan *head)
{
	struct usdt *state = session->states[SOURCE_usdt];
	const struct usdt_plan *plan = (const struct usdt_plan *)head;
	for (size_t i = 0; i < plan->places.count; i++)
		state->sites[head->first_site + i] = plan->places.items[i].site;
}

const struct target_kind usdt_kind = {SOURCE_usdt,    "USDT probe", usdt_list,  usdt_plan_make,
                                      usdt_plan_free, "usdt_hit",   USDT_SITES, adopt};

static void on_hit(struct session *session, const struct ring_entry *entry)
{
	struct usdt *state = session->states[SOURCE_usdt];
	const struct usdt_record *record = (const void *)entry->record;
	const struct usdt_plan *plan = (const struct usdt_plan *)targets_plan(&state->targets, record->head.detail);
	if (!plan)
		return;
	const struct usdt_place *place = &plan->places.items[record->head.detail - plan->plan.first_site];
	uint32_t thread = session_thread(session, record->head.tid);
	uint32_t stack = session_stack(session, entry, sizeof(*record) + record->text_bytes);
	state->fields.count = 0;
	TRACE_ADD(session->writer, event, .time_ns = session->now_ns, .duration_ns = UNKNOWN_I64,
	          .cpu = (int)entry->cpu, .thread = thread,
	          .provider = trace_writer_string(session->writer, place->provider),
	          .name = trace_writer_string(session->writer, place->name),
	          .subject = trace_writer_string(session->writer, plan->module), .stack = stack,
	          .fields = usdt_write_fields(place, record, &state->fields));
}

static bool configure(struct session *session, struct probe_config *config, struct error *err)
{
	(void)config;
	struct usdt *state = session->states[SOURCE_usdt] = mem_zalloc(sizeof(*state));
	return targets_configure(&state->targets, &usdt_kind, session, err);
}

static bool prepare(struct session *session, struct error *err)
{
	struct usdt *state = session->states[SOURCE_usdt];
	state->sites = probes_map_array(session->probes, "usdt_sites");
	return state->sites ? targets_prepare(&state->targets, session, err)
	                    : fail_os(err, "mapping the USDT probes' arguments");
}

static bool start(struct session *session, struct error *err)
{
	(void)err;
	targets_start(session->states[SOURCE_usdt], session);
	return true;
}

static void follow(struct session *session)
{
	targets_poll(session->states[SOURCE_usdt], session);
}

static void stop(struct session *session)
{
	targets_stop(session->states[SOURCE_usdt], session);
}

static void free_state(void *context)
{
	struct usdt *state = context;
	targets_cleanup(&state->targets);
	buffer_cleanup(&state->fields);
	free(state);
}

const struct source usdt_source = {
        .name = "usdt",
        .argument = "[FILE:][PROVIDER:]NAME",
        .about = "The static probes that programs such as Python and PostgreSQL have, with their arguments",
        .lost_bit = LOST_EVENTS,
        .handlers = {[RECORD_USDT] = on_hit},
        .check = uprobes_check,
        .check_word = wish_check,
        .configure = configure,
        .prepare = prepare,
        .start = start,
        .poll = follow,
        .stop = stop,
        .free = free_state,
};
