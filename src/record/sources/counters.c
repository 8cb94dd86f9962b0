#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <inttypes.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <sys/ioctl.h>

#include "base/parse.h"
#include "control/settings_file.h"
#include "record/clock.h"
#include "record/meters/perf_names.h"
#include "record/meters/readings.h"
#include "record/probe/records/counters.h"

static const struct quantity usages[USAGE_FIRST_EVENT] = {
        [USAGE_CPU] = {"process.cpu", "ns"},
        [USAGE_READ] = {"process.read", "bytes"},
        [USAGE_WRITTEN] = {"process.written", "bytes"},
        [USAGE_READS] = {"process.reads", "count"},
        [USAGE_WRITES] = {"process.writes", "count"},
        [USAGE_DISK_READ] = {"process.disk_read", "bytes"},
        [USAGE_DISK_WRITTEN] = {"process.disk_written", "bytes"},
        [USAGE_FAULTS] = {"process.faults", "count"},
        [USAGE_HARD_FAULTS] = {"process.hard_faults", "count"},
        [USAGE_SWITCHES] = {"process.switches", "count"},
};
static const struct quantity threads = {"process.threads", "count"}, descriptors = {"process.descriptors", "count"};

struct usage_account {
	struct account head;
	struct gauge threads, descriptors;
	int64_t totals[USAGE_COUNT], unwritten[USAGE_COUNT];
};

struct event {
	struct perf_choice choice;
	uint32_t place; // among those that are counted
	char reading_name[48];
};

struct open_event {
	int fd, link_fd;
};

struct counters {
	struct pace pace;
	int64_t swept_ns;
	struct casebook casebook;
	struct quantity quantities[USAGE_COUNT];
	struct event events[MOST_PERF_EVENTS];
	uint32_t event_count;
	VEC(struct open_event) open; // by CPU and event
	const struct cpu_counts *cpus;
};

// Takes any word that names a source.
static bool add_event(struct counters *counters, const char *word, struct probe_config *config, struct error *err)
{
	static const char prefix[] = "counters:";
	if (!starts_with(word, prefix))
		return true;
	struct perf_choice choice;
	if (!perf_choice_parse(word + strlen(prefix), &choice, err))
		return false;
	for (const struct event *event = counters->events; event < counters->events + counters->event_count; event++)
		if (!strcmp(event->choice.name, choice.name) && !event->choice.period == !choice.period)
			return event->choice.period == choice.period ||
			       fail_usage(err, "%s is to be sampled at two different periods: give one", choice.name);
	if (counters->event_count == MOST_PERF_EVENTS)
		return fail_usage(err, "at most %d events can be given to counters", MOST_PERF_EVENTS);
	struct event *event = &counters->events[counters->event_count++];
	event->choice = choice;
	if (choice.period)
		return true;
	event->place = config->counted_events++;
	snprintf(event->reading_name, sizeof(event->reading_name), "perf.%s", choice.name);
	counters->quantities[USAGE_FIRST_EVENT + event->place] = (struct quantity){event->reading_name, choice.unit};
	return true;
}

static bool configure(struct session *session, struct probe_config *config, struct error *err)
{
	struct counters *counters = session->states[SOURCE_counters] = mem_zalloc(sizeof(*counters));
	counters->casebook.account_bytes = sizeof(struct usage_account);
	memcpy(counters->quantities, usages, sizeof(usages));
	SOURCE_WORDS_FOR(word, session->options)
		if (!add_event(counters, word.text, config, err))
			return word.profile && fail_at_line(err, word.profile->name, word.line);

	struct probes *probes = session->probes;
	if (!config->counted_events) {
		probes_leave_out(probes, "counters_switch");
		probes_leave_out(probes, "counters_timer");
	}
	if (config->counted_events == counters->event_count)
		probes_leave_out(probes, "counters_overflow");
	while (counters->open.count < probes->cpu_count * MOST_PERF_EVENTS)
		vec_push(&counters->open, (struct open_event){-1, -1});
	bpf_map__set_max_entries(probes_map(probes, "counters_events"), counters->open.count);
	bpf_map__set_max_entries(probes_map(probes, "counters_cpus"), probes->cpu_count);
	return true;
}

static bool prepare(struct session *session, struct error *err)
{
	struct counters *counters = session->states[SOURCE_counters];
	counters->cpus = probes_map_array(session->probes, "counters_cpus");
	return counters->cpus || fail_os(err, "mapping the counters");
}

static void close_event(struct open_event *open)
{
	fd_cleanup(&open->link_fd);
	fd_cleanup(&open->fd);
	*open = (struct open_event){-1, -1};
}

static bool open_event(struct session *session, unsigned cpu, uint32_t index, struct error *err)
{
	struct counters *counters = session->states[SOURCE_counters];
	const struct event *event = &counters->events[index];
	struct open_event *open = &counters->open.items[cpu * MOST_PERF_EVENTS + index];
	close_event(open);
	if (!perf_choice_open(&event->choice, cpu, &open->fd, err))
		return false;
	if (event->choice.period) {
		LIBBPF_OPTS(bpf_link_create_opts, options, .perf_event.bpf_cookie = index);
		int program_fd = bpf_program__fd(probes_program(session->probes, "counters_overflow"));
		open->link_fd = bpf_link_create(program_fd, open->fd, BPF_PERF_EVENT, &options);
		if (open->link_fd < 0 || ioctl(open->fd, PERF_EVENT_IOC_ENABLE, 0))
			return fail_os(err, "sampling on %s", event->choice.name);
	} else if (bpf_map_update_elem(bpf_map__fd(probes_map(session->probes, "counters_events")),
	                               &(uint32_t){cpu * MOST_PERF_EVENTS + event->place}, &open->fd, BPF_ANY)) {
		return fail_os(err, "counting %s", event->choice.name);
	}
	// An event that found no free counter reads as an empty file.
	return read(open->fd, &(uint64_t){0}, sizeof(uint64_t)) > 0 ||
	       fail(err, "CPU %u has no counter left for %s: ask for fewer events, or end other programs that count",
	            cpu, event->choice.name);
}

// There are several events on a CPU, so they are kept here.
static bool open_cpu(struct session *session, unsigned cpu, int *fd_out, struct error *err)
{
	const struct counters *counters = session->states[SOURCE_counters];
	*fd_out = -1;
	for (uint32_t index = 0; index < counters->event_count; index++)
		if (!open_event(session, cpu, index, err))
			return false;
	return true;
}

static void write_totals(struct session *session, struct usage_account *account)
{
	const struct counters *counters = session->states[SOURCE_counters];
	for (int i = 0; i < USAGE_COUNT; i++)
		tally_add(session, &account->totals[i], counters->quantities[i], EXCHANGE(account->unwritten[i], 0),
		          counters->swept_ns, account->head.process);
}

static void write_all_totals(struct session *session)
{
	struct counters *counters = session->states[SOURCE_counters];
	VEC_FOR(account, &counters->casebook.accounts)
		write_totals(session, (struct usage_account *)*account);
	counters->swept_ns = session->now_ns;
}

static void on_usage(struct session *session, const struct ring_entry *entry)
{
	const struct usage_record *record = (const void *)entry->record;
	struct counters *counters = session->states[SOURCE_counters];
	struct usage_account *account = casebook_find(&counters->casebook, session, record->head.tid);
	if (!account)
		return;
	for (int i = 0; i < USAGE_COUNT; i++)
		account->unwritten[i] += record->changes[i];
	if (record->threads) {
		gauge_set(session, &account->threads, threads, record->threads, -1, account->head.process);
		gauge_set(session, &account->descriptors, descriptors, record->descriptors, -1, account->head.process);
	}
	if (record->head.detail == AT_EXEC || session->tasks.by_tid[record->head.tid].process->ended)
		write_totals(session, account);
}

static void on_overflow(struct session *session, const struct ring_entry *entry)
{
	const struct counters *counters = session->states[SOURCE_counters];
	const struct perf_choice *choice = &counters->events[entry->record->detail].choice;
	char fields[48];
	int length = snprintf(fields, sizeof(fields), "{\"period\":%" PRIu64 "}", choice->period);
	uint32_t thread = session_thread(session, entry->record->tid);
	uint32_t stack = session_stack(session, entry, sizeof(struct sample_record));
	TRACE_ADD(session->writer, event, .time_ns = session->now_ns, .duration_ns = UNKNOWN_I64,
	          .cpu = (int32_t)entry->cpu, .thread = thread, .provider = session_word(session, "counters"),
	          .name = session_word(session, choice->name), .fields = {fields, length}, .stack = stack);
}

// The threads' records are read at once, so that a process gets one row for all of them, at the time of the sweep.
static void sweep(struct session *session)
{
	readings_sweep(session, "counters_sweep");
	session_drain(session, probe_clock_ns());
	write_all_totals(session);
}

static void take_readings(struct session *session)
{
	struct counters *counters = session->states[SOURCE_counters];
	if (!pace_begin(&counters->pace, session))
		return;
	sweep(session);
	casebook_prune(&counters->casebook, session);
	pace_end(&counters->pace, session);
}

static bool start(struct session *session, struct error *err)
{
	(void)err;
	take_readings(session);
	return true;
}

static void forget(struct session *session)
{
	struct counters *counters = session->states[SOURCE_counters];
	casebook_renumber(&counters->casebook, session);
	VEC_FOR(each, &counters->casebook.accounts) {
		const struct usage_account *account = (const void *)*each;
		gauge_repeat(session, &account->threads, threads, -1, account->head.process);
		gauge_repeat(session, &account->descriptors, descriptors, -1, account->head.process);
	}
}

static void stop(struct session *session)
{
	struct counters *counters = session->states[SOURCE_counters];
	write_all_totals(session);
	VEC_FOR(open, &counters->open)
		close_event(open);
	uint64_t uncharged = 0;
	for (unsigned cpu = 0; cpu < session->probes->cpu_count; cpu++)
		uncharged += counters->cpus[cpu].uncharged;
	if (session->probes->config.counted_events)
		session_add_fact(session, "uncounted_stretches", "%" PRIu64, uncharged);
}

static void free_counters(void *state)
{
	struct counters *counters = state;
	VEC_FOR(open, &counters->open)
		close_event(open);
	vec_free(&counters->open);
	casebook_cleanup(&counters->casebook);
	free(counters);
}

const struct source counters_source = {
        .name = "counters",
        .argument = "[EVENT[/PERIOD]]",
        .about =
                "Each process's CPU time, I/O, threads and descriptors; with a perf event such as cycles, its count, or "
                "a stack every PERIOD events",
        .stacks_by_default = true,
        .lost_bit = LOST_COUNTERS | LOST_EVENTS,
        .handlers = {[RECORD_USAGE] = on_usage, [RECORD_OVERFLOW] = on_overflow},
        .configure = configure,
        .prepare = prepare,
        .open_cpu = open_cpu,
        .start = start,
        .poll = take_readings,
        .read_last = sweep,
        .forget = forget,
        .stop = stop,
        .free = free_counters,
};
