#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <fnmatch.h>
#include <sched.h>
#include <sys/syscall.h>

#include "base/parse.h"
#include "record/clock.h"
#include "record/descriptors.h"
#include "record/probe/records/generic.h"
#include "record/session.h"
#include "record/tracefs.h"
#include "symbols/tracepoint_json.h"
#include "symbols/tracepoint_payloads.h"

struct tracepoint {
	char *group; // the name follows its terminator
	const char *name;
	bool is_required; // it was typed without wildcards
	bool has_namesake;
	struct tracepoint_format format;
	uint32_t group_id, name_id;
};

struct tracepoints {
	VEC(struct tracepoint) all;
	struct descriptors links;
	struct tracepoint_json json;
	struct tracepoint_cpu *cpus;
	uint64_t *missed_counts; // by CPU, as far as the trace says
	int64_t polled_ns;
	size_t refused_count;
};

static bool check(const struct kernel_features *kernel, struct error *err)
{
	return kernel_has_name(kernel, "perf_trace_run_bpf_submit") ||
	       fail(err, "this kernel was built without event tracing");
}

static const char *function_at(void *context, uint64_t address)
{
	const struct session *session = context;
	struct kernel_symbol symbol;
	return kernel_stacks_symbol(session->kernel_stacks, address, &symbol) ? symbol.name : NULL;
}

static bool is_outsider(void *context, uint32_t tid)
{
	const struct session *session = context;
	return session->probes->config.scoped && tid && tid < MOST_TIDS && !session->tasks.by_tid[tid].process;
}

static bool is_asked_for(const struct record_options *options, const char *name, bool *is_required_out)
{
	bool is_asked = false;
	SOURCE_WORDS_FOR(word, options) {
		bool matches = tracepoint_matches(word.text, name);
		is_asked |= matches;
		*is_required_out |=
		        matches && !word.profile && !strcasecmp(word.text + strlen(TRACEPOINT_PREFIX), name);
	}
	return is_asked;
}

// A raw tracepoint is named without its group.
static bool has_namesake(const struct tracefs *tracefs, const char *name)
{
	size_t count = 0;
	VEC_FOR(other, &tracefs->names)
		count += !strcmp(strchr(*other, ':') + 1, name);
	return count > 1;
}

static bool add_tracepoint(struct tracepoints *state, const struct tracefs *tracefs, const char *name, bool is_required,
                           struct error *err)
{
	SCOPED(buffer) struct buffer text = {0};
	SCOPED(tracepoint_format) struct tracepoint_format format = {0};
	if (!tracefs_read_format(tracefs, name, &text, err) ||
	    !tracepoint_format_parse(text.items, text.count, &format, err)) {
		state->refused_count++;
		return !is_required || fail_while(err, "the tracepoint %s", name);
	}
	tracepoint_find_payloads(&format, name);
	char *group = mem_strdup(name), *colon = strchr(group, ':');
	*colon = '\0';
	vec_push(&state->all, (struct tracepoint){group, colon + 1, is_required, has_namesake(tracefs, colon + 1),
	                                          EXCHANGE(format, (struct tracepoint_format){0})});
	return true;
}

static bool configure(struct session *session, struct probe_config *config, struct error *err)
{
	(void)config;
	struct tracepoints *state = session->states[SOURCE_tracepoint] = mem_zalloc(sizeof(*state));
	state->json = (struct tracepoint_json){function_at, is_outsider, session};
	SCOPED(tracefs) struct tracefs tracefs = {0};
	if (!tracefs_open(&tracefs, err))
		return false;
	VEC_FOR(typed, &session->options->sources)
		if (starts_with(*typed, TRACEPOINT_PREFIX) && !tracefs_check(&tracefs, *typed, err))
			return false;
	VEC_FOR(name, &tracefs.names) {
		bool is_required = false;
		if (is_asked_for(session->options, *name, &is_required) &&
		    !add_tracepoint(state, &tracefs, *name, is_required, err))
			return false;
	}
	if (state->all.count > UINT16_MAX)
		return fail(err, "%zu tracepoints match, and a recording takes %d", state->all.count, UINT16_MAX);
	bpf_map__set_max_entries(probes_map(session->probes, "tracepoint_cpus"), session->probes->cpu_count);
	return true;
}

static bool is_edge_of_interrupt(const struct tracepoint *tracepoint)
{
	static const char *const patterns[] = {"irq:irq_handler_*",  "irq:softirq_e*",         "irq_vectors:*_entry",
	                                       "irq_vectors:*_exit", "timer:hrtimer_expire_*", "nmi:*"};
	SCOPED(mem) char *name = mem_printf("%s:%s", tracepoint->group, tracepoint->name);
	for (size_t i = 0; i < COUNT_OF(patterns); i++)
		if (!fnmatch(patterns[i], name, 0))
			return true;
	return false;
}

static union tracepoint_cookie cookie_of(const struct tracepoint *tracepoint, size_t index, bool is_witnessed)
{
	union tracepoint_cookie cookie = {.index = index, .fixed_bytes = MAX(tracepoint->format.fixed_bytes, 8)};
	VEC_FOR(field, &tracepoint->format.fields) {
		if (field->place != PLACE_FIXED) {
			cookie.last_dynamic = field->offset;
			cookie.flags = field->place == PLACE_RELATIVE ? COOKIE_RELATIVE : 0;
		}
	}
	cookie.flags |= is_witnessed ? COOKIE_WITNESSED : 0;
	cookie.flags |= is_edge_of_interrupt(tracepoint) ? COOKIE_INTERRUPT : 0;
	// A CPU's switches make no sense with some left out, and a recorder wakes only so often, whatever it has to do.
	cookie.flags |= strcmp(tracepoint->group, "sched") ? 0 : COOKIE_RECORDERS;
	return cookie;
}

// The program runs on every CPU, though the event is opened on one and never enabled.
static bool attach(struct session *session, struct tracepoints *state, const struct tracepoint *tracepoint)
{
	struct perf_event_attr attr = {
	        .size = sizeof(attr), .type = PERF_TYPE_TRACEPOINT, .config = tracepoint->format.id, .disabled = 1};
	SCOPED(fd)
	int event_fd = (int)syscall(SYS_perf_event_open, &attr, -1, sched_getcpu(), -1, PERF_FLAG_FD_CLOEXEC);
	if (event_fd < 0)
		return false;
	const char *witness_name = is_edge_of_interrupt(tracepoint) ? "tracepoint_witness_edge" : "tracepoint_witness";
	int witness = bpf_program__fd(probes_program(session->probes, witness_name));
	SCOPED(fd) int witness_fd = tracepoint->has_namesake ? -1 : bpf_raw_tracepoint_open(tracepoint->name, witness);
	LIBBPF_OPTS(bpf_link_create_opts, options,
	            .perf_event.bpf_cookie =
	                    cookie_of(tracepoint, tracepoint - state->all.items, witness_fd >= 0).word);
	int link_fd = bpf_link_create(bpf_program__fd(probes_program(session->probes, "tracepoint_take")), event_fd,
	                              BPF_PERF_EVENT, &options);
	if (link_fd < 0)
		return false;
	if (witness_fd >= 0)
		vec_push(&state->links, MOVE_FD(witness_fd));
	vec_push(&state->links, link_fd);
	return true;
}

static bool prepare(struct session *session, struct error *err)
{
	struct tracepoints *state = session->states[SOURCE_tracepoint];
	state->cpus = probes_map_array(session->probes, "tracepoint_cpus");
	if (!state->cpus)
		return fail_os(err, "mapping the tracepoints' counts");
	state->missed_counts = mem_zarray(session->probes->cpu_count, sizeof(*state->missed_counts));
	size_t attached_count = 0;
	VEC_FOR(tracepoint, &state->all) {
		if (attach(session, state, tracepoint))
			attached_count++;
		else if (tracepoint->is_required || errno == EMFILE || errno == ENOMEM)
			return fail_os(err, "attaching to the tracepoint %s:%s", tracepoint->group, tracepoint->name);
		else
			state->refused_count++;
	}
	session_add_fact(session, "tracepoints", "%zu", attached_count);
	if (state->refused_count)
		session_add_fact(session, "tracepoints_refused", "%zu", state->refused_count);
	return true;
}

static void turn(struct session *session, bool is_on)
{
	struct tracepoints *state = session->states[SOURCE_tracepoint];
	for (unsigned cpu = 0; cpu < session->probes->cpu_count; cpu++)
		__atomic_store_n(&state->cpus[cpu].is_on, is_on, __ATOMIC_SEQ_CST);
	state->polled_ns = probe_clock_ns();
}

static bool start(struct session *session, struct error *err)
{
	(void)err;
	turn(session, true);
	return true;
}

static void on_tracepoint(struct session *session, const struct ring_entry *entry)
{
	struct tracepoints *state = session->states[SOURCE_tracepoint];
	const struct tracepoint_record *record = (const void *)entry->record;
	struct tracepoint *tracepoint = &state->all.items[record->head.detail];
	if (!tracepoint->name_id) {
		tracepoint->group_id = trace_writer_string(session->writer, tracepoint->group);
		tracepoint->name_id = trace_writer_string(session->writer, tracepoint->name);
	}
	uint32_t thread = record->in_interrupt ? 0 : session_thread(session, record->head.tid);
	uint32_t stack = session_stack(session, entry, tracepoint_record_bytes(record->size_bytes));
	const uint8_t *data = (const uint8_t *)record + sizeof(record->head);
	TRACE_ADD(session->writer, event, .time_ns = session->now_ns, .duration_ns = UNKNOWN_I64,
	          .cpu = (int)entry->cpu, .in_interrupt = record->in_interrupt, .thread = thread,
	          .provider = tracepoint->group_id, .name = tracepoint->name_id, .stack = stack,
	          .fields = tracepoint_json_write(&state->json, &tracepoint->format, data, record->size_bytes));
}

static void note_misses(struct session *session)
{
	struct tracepoints *state = session->states[SOURCE_tracepoint];
	int64_t now_ns = probe_clock_ns(), since_ns = EXCHANGE(state->polled_ns, now_ns);
	for (unsigned cpu = 0; cpu < session->probes->cpu_count; cpu++) {
		uint64_t count = __atomic_load_n(&state->cpus[cpu].missed, __ATOMIC_RELAXED);
		if (count > state->missed_counts[cpu])
			session_add_loss(session, since_ns, now_ns, (int)cpu,
			                 count - EXCHANGE(state->missed_counts[cpu], count), LOST_EVENTS,
			                 "the kernel skipped a tracepoint inside another probe");
	}
}

static void forget(struct session *session)
{
	struct tracepoints *state = session->states[SOURCE_tracepoint];
	VEC_FOR(tracepoint, &state->all)
		tracepoint->name_id = 0;
}

static void stop(struct session *session)
{
	struct tracepoints *state = session->states[SOURCE_tracepoint];
	note_misses(session);
	turn(session, false);
	descriptors_let_go(&state->links);
}

static void free_state(void *argument)
{
	struct tracepoints *state = argument;
	descriptors_let_go(&state->links);
	VEC_FOR(tracepoint, &state->all) {
		free(tracepoint->group);
		tracepoint_format_cleanup(&tracepoint->format);
	}
	vec_free(&state->all);
	tracepoint_json_cleanup(&state->json);
	free(state->missed_counts);
	free(state);
}

const struct source tracepoint_source = {
        .name = "tracepoint",
        .argument = "GROUP:NAME",
        .about = "Any of the kernel's tracepoints, with its fields; wildcards choose several",
        .needs = SOURCE_BIT(context),
        .lost_bit = LOST_EVENTS,
        .handlers = {[RECORD_TRACEPOINT] = on_tracepoint},
        .check = check,
        .configure = configure,
        .prepare = prepare,
        .start = start,
        .poll = note_misses,
        .forget = forget,
        .stop = stop,
        .free = free_state,
};
