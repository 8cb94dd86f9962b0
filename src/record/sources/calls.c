// What the sources that watch system calls share: probe/call.h, probe/uring.h and calls.bpf.c.
#include <bpf/btf.h>
#include <bpf/libbpf.h>

#include "record/clock.h"
#include "record/io/call_names.h"
#include "record/session.h"

struct calls {
	const volatile struct calls_cpu *cpus;
	uint64_t forgotten_count;
	int64_t counted_ns;
};

static struct call_class class_named(const char *name)
{
#define LIST_CALL(name, group) {#name, CALL_##name},
#define LIST_ALIAS(alias, name) {#alias, CALL_##name},
#define LIST_GROUP(name, group) [CALL_##name] = CALLS_##group,
	static const struct {
		const char *name;
		enum call_id id;
	} known[] = {CALLS(LIST_CALL) CALL_ALIASES(LIST_ALIAS)};
	static const uint8_t groups[CALL_COUNT] = {CALLS(LIST_GROUP)};
	for (size_t i = 0; name && i < COUNT_OF(known); i++)
		if (!strcmp(known[i].name, name))
			return (struct call_class){known[i].id, groups[known[i].id]};
	return (struct call_class){CALL_OTHER};
}

static bool watches_uring(const struct probes *probes)
{
	for (struct bpf_program *program = NULL; (program = bpf_object__next_program(probes->object, program));)
		if (bpf_program__autoload(program) && strstr(bpf_program__section_name(program), "io_uring_complete"))
			return true;
	return false;
}

// Only the number of its arguments tells the two forms of the tracepoint apart.
static bool find_uring_form(struct probe_config *config, struct error *err)
{
	enum {
		ARGUMENTS_WITH_ENTRY = 4
	};
	struct btf *types = btf__load_vmlinux_btf();
	if (!types)
		return fail_os(err, "reading the kernel's types");
	int id = btf__find_by_name_kind(types, "btf_trace_io_uring_complete", BTF_KIND_TYPEDEF);
	if (id > 0) {
		const struct btf_type *pointer = btf__type_by_id(types, btf__type_by_id(types, id)->type);
		config->uring_passes_entry = btf_vlen(btf__type_by_id(types, pointer->type)) == ARGUMENTS_WITH_ENTRY;
	}
	btf__free(types);
	return true;
}

static bool configure(struct session *session, struct probe_config *config, struct error *err)
{
	bpf_map__set_max_entries(probes_map(session->probes, "calls_cpus"), session->probes->cpu_count);
	// The last stands for every higher number.
	for (uint32_t number = 0; number < CALL_NUMBERS - 1; number++)
		for (int is_32_bit = 0; is_32_bit < 2; is_32_bit++)
			config->call_classes[is_32_bit][number] = class_named(call_name(is_32_bit, number));
	return !watches_uring(session->probes) || find_uring_form(config, err);
}

static bool prepare(struct session *session, struct error *err)
{
	struct calls *calls = session->states[SOURCE_calls] = mem_zalloc(sizeof(*calls));
	calls->cpus = probes_map_array(session->probes, "calls_cpus");
	return calls->cpus || fail_os(err, "mapping the counts of preempted probes");
}

static uint32_t followers_lost_bits(const struct session *session)
{
	uint32_t bits = 0;
	VEC_FOR(active, &session->active)
		if (active->source->needs & SOURCE_BIT(calls))
			bits |= active->source->lost_bit;
	return bits;
}

static void note_forgotten_calls(struct session *session)
{
	struct calls *calls = session->states[SOURCE_calls];
	int64_t from_ns = EXCHANGE(calls->counted_ns, probe_clock_ns());
	uint64_t count = 0;
	for (unsigned cpu = 0; cpu < session->probes->cpu_count; cpu++)
		count += calls->cpus[cpu].forgotten_count;
	if (EXCHANGE(calls->forgotten_count, count) != count)
		session_add_loss(session, from_ns, calls->counted_ns, -1, 0, followers_lost_bits(session),
		                 "calls could not be followed while a probe was preempted");
}

// The sources that need this one come later, so they review their spans after it.
static void review_spans(struct session *session)
{
	const struct calls *calls = session->states[SOURCE_calls];
	uint64_t preempted_count = 0;
	for (unsigned cpu = 0; cpu < session->probes->cpu_count; cpu++)
		preempted_count += calls->cpus[cpu].preempted_count;
	SCOPED(buffer) struct buffer nothing = {0};
	if (preempted_count)
		probes_iterate(session->probes, "calls_review", &nothing, &(struct error){0});
	note_forgotten_calls(session);
}

const struct source calls_source = {
        .name = "calls",
        .tracepoints = "sys_enter sys_exit",
        .configure = configure,
        .prepare = prepare,
        .poll = note_forgotten_calls,
        .review_spans = review_spans,
        .free = free,
};
