#include "record/uprobes/heap_plan.h"

#include "record/programs/heap_shim.h"
#include "record/session.h"
#include "record/uprobes/allocator_search.h"
#include "symbols/names_files.h"

struct heap_plan {
	struct plan plan;
	bool is_program, is_32_bit;
	char *module;
	char *remark; // for the user, once a process has the file; or NULL
};

static void free_plan(struct plan *plan)
{
	vec_free(&plan->uprobes);
	free(((struct heap_plan *)plan)->module);
	free(((struct heap_plan *)plan)->remark);
	free(plan);
}

static char *remark_on_program(const struct study *study, bool is_static, bool has_allocator)
{
	struct elf_file *file = names_files(study->names).binary;
	if (file && elf_file_section(file, ".go.buildinfo"))
		return mem_printf("%s is written in Go, whose own heap is not traced: -e vm shows it grow",
		                  study->module);
	if (is_static && !has_allocator)
		return mem_printf("%s is not traced: it is statically linked, and has no symbol for malloc",
		                  study->module);
	if (!is_static && image_is_32_bit(study->image))
		return mem_printf("%s is a 32-bit program, which cannot load the shim, and is probed instead",
		                  study->module);
	return NULL;
}

static struct plan *make_plan(struct study *study)
{
	struct heap_plan *plan = mem_zalloc(sizeof(*plan));
	plan->module = mem_strdup(study->module);
	plan->is_program = image_is_program(study->image);
	plan->is_32_bit = image_is_32_bit(study->image);
	struct elf_file *file = names_files(study->names).binary;
	bool is_static = plan->is_program && file && !elf_file_section(file, ".interp");
	if (is_static)
		names_find_symbols(study->names);
	struct error err;
	if (!allocator_search(study->names, &plan->plan, &err))
		plan->remark = mem_printf("the allocator of %s is not traced: %s", study->module, err.text);
	else if (plan->is_program)
		plan->remark = remark_on_program(study, is_static, plan->plan.uprobes.count);
	if (plan->remark || plan->plan.uprobes.count)
		return &plan->plan;
	free_plan(&plan->plan);
	return NULL;
}

// Until its exec the command is a copy of the recorder, with mappings from before the trace.
static bool is_held(const struct session *session, const struct process *process)
{
	return process->mapper.pid == (uint32_t)session->command_pid && process->space.mappings.count &&
	       !process->space.mappings.items->since_ns;
}

static bool wants_in(struct session *session, const struct heap_plan *plan, const struct process *process)
{
	if (is_held(session, process) || (!plan->is_program && heap_shim_mapping(process)))
		return false;
	if (plan->remark)
		session_remark(session, "heap: %s", plan->remark);
	else if (plan->is_program && session->command_pid && process->mapper.pid != (uint32_t)session->command_pid)
		session_remark(session,
		               "heap: the shim cannot see the allocator in %s, which lacks probes for a moment "
		               "unless it is the command itself",
		               plan->module);
	return plan->plan.uprobes.count;
}

static bool wants(struct session *session, const struct plan *plan, const struct process *process)
{
	return process ? wants_in(session, (const struct heap_plan *)plan, process) : plan->uprobes.count > 0;
}

// Where processes are likely to have the shim, only the first gets probes before it is known to need them.
static bool wants_beside_shim(struct session *session, const struct plan *base, const struct process *process)
{
	const struct heap_plan *plan = (const struct heap_plan *)base;
	return (process || (!session->started && (plan->is_program || plan->is_32_bit))) &&
	       wants(session, base, process);
}

#define HEAP_KIND(choice) \
	{ \
		.id = SOURCE_heap, .noun = "allocator", .plan = make_plan, .free_plan = free_plan, \
		.program = HEAP_PROGRAM, .most_sites = 1 << 16, .wants = (choice), .fixed_wish = "function:*:malloc", \
		.gap_bit = LOST_HEAP_PART \
	}

const struct target_kind *heap_kind(const struct session *session)
{
	static const struct target_kind alone = HEAP_KIND(wants), beside_shim = HEAP_KIND(wants_beside_shim);
	VEC_FOR(pid, &session->options->pids) {
		SCOPED(buffer) struct buffer maps = {0};
		if (proc_read(*pid, "maps", &maps, 1 << 30) && strstr(buffer_text(&maps), "/" HEAP_SHIM_NAME))
			return &beside_shim;
	}
	return session->options->pids.count ? &alone : &beside_shim;
}
