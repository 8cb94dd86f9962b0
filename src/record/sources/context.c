#include <bpf/libbpf.h>

#include "record/probe/x86_64_vectors.h"
#include "record/session.h"

static bool has_stacks(const struct probe_config *config)
{
	return config->stacks & SOURCE_BIT(interrupts);
}

// Of each pair of programs from HANDLER_EXITS, whichever source they belong to.
static bool configure(struct session *session, struct probe_config *config, struct error *err)
{
	(void)err;
	static const char *const names[] = {"context_device",    "context_vector",   "context_hrtimer",
	                                    "context_softirq",   "interrupts_timer", "interrupts_tasklet",
	                                    "interrupts_bh_work"};
	for (size_t i = 0; i < COUNT_OF(names); i++) {
		SCOPED(mem) char *name = mem_printf("%s_%s", names[i], has_stacks(config) ? "leave" : "stack");
		probes_leave_out(session->probes, name);
	}
	return true;
}

// A kernel that is built without a kind of interrupt has no tracepoint for it.
static bool attach(struct probes *probes, const char *program, const char *tracepoint, struct error *err)
{
	struct bpf_link *link = bpf_program__attach_raw_tracepoint(probes_program(probes, program), tracepoint);
	if (link)
		vec_push(&probes->links, link);
	return link || errno == ENOENT || fail_os(err, "attaching to %s", tracepoint);
}

static bool attach_other_vectors(struct session *session, struct error *err)
{
#define DESCRIBE_VECTOR(name, number, function, may_wake) {#name "_entry", #name "_exit", may_wake},
	static const struct {
		const char *entry, *exit;
		bool may_wake;
	} vectors[] = {INTERRUPT_VECTORS(DESCRIBE_VECTOR)};
	struct probes *probes = session->probes;
	const char *exit_program = has_stacks(&probes->config) ? "context_vector_stack" : "context_vector_leave";
	for (size_t i = 1; i < COUNT_OF(vectors); i++)
		if ((vectors[i].may_wake ||
		     probes->config.sources & (SOURCE_BIT(interrupts) | SOURCE_BIT(tracepoint))) &&
		    (!attach(probes, exit_program, vectors[i].exit, err) ||
		     !attach(probes, "context_vector_enter", vectors[i].entry, err)))
			return false;
	return true;
}

const struct source context_source = {.name = "context", .configure = configure, .prepare = attach_other_vectors};
