#include "report/usage.h"

#include "query/pivot.h"
#include "report/facts.h"
#include "report/sheet.h"
#include "trace/transitions.h"

static void add_usage(struct usage *sum, const struct usage *part)
{
	sum->processes += part->processes;
	sum->cpu_ns += part->cpu_ns;
	sum->disk_ns += part->disk_ns;
	sum->read_bytes += part->read_bytes;
	sum->written_bytes += part->written_bytes;
	sum->reads += part->reads;
	sum->writes += part->writes;
}

// `by_process` has an entry for each process of the model.
static bool add_table(struct model *model, const struct pivot *pivot, struct usage *by_process, struct error *err)
{
	// So that the sums of a forged trace cannot overflow.
	const int64_t most = INT64_C(1) << 40 << 6;
	SCOPED(result) struct result *rows = NULL;
	if (!pivot_run(model, pivot, &rows, err))
		return false;
	int64_t allowance = most << 14;
	for (size_t row = 0; row < rows->row_count; row++) {
		struct string op = sheet_text(rows, row, "op");
		bool reads = op.text && !strcmp(op.text, "read"), writes = op.text && !strcmp(op.text, "write");
		int64_t count = sheet_integer(rows, row, "count");
		int64_t size = MIN(MAX(sheet_integer(rows, row, "bytes"), 0), most);
		int64_t cpu_ns = MIN(MAX(sheet_integer(rows, row, "cpu_ns"), 0), most);
		int64_t disk_ns = MIN(MAX(sheet_integer(rows, row, "disk_ns"), 0), most);
		if ((allowance -= size + cpu_ns + disk_ns) < 0)
			return fail(err, "the trace's times or sizes are too large to add up");
		add_usage(&by_process[model_process_id(model, sheet_integer(rows, row, "process_key"))],
		          &(struct usage){NULL, 0, cpu_ns, disk_ns, reads * size, writes * size, reads * count,
		                          writes * count});
	}
	return true;
}

// "/system.slice/cron.service/job" is of cron.service.
static struct string unit_of(const char *cgroup)
{
	for (size_t length; cgroup && *cgroup; cgroup += length + (cgroup[length] == '/')) {
		length = strcspn(cgroup, "/");
		if (length && !memmem(cgroup, length, ".slice", strlen(".slice")))
			return (struct string){cgroup, length};
	}
	return (struct string){0};
}

static void add_process(const struct model *model, const struct process *process, struct usage usage,
                        struct idmap *programs, struct usages *usages)
{
	// A fork that goes on to exec is not a process of its parent's program.
	usage.processes = process->defined && (process->origin != ORIGIN_FORK || process->end_ns == MISSING ||
	                                       process->exit_code >= 0 || process->signal >= 0);
	add_usage(&usages->total, &usage);
	uint32_t *number = idmap_slot(programs, process->name + 1);
	if (!*number) {
		vec_push(&usages->programs, (struct usage){model_text(model, process->name).text});
		*number = usages->programs.count;
	}
	add_usage(&usages->programs.items[*number - 1], &usage);
	struct string unit = unit_of(model_text(model, process->cgroup).text);
	if (!unit.text)
		return;
	uint32_t id = strings_intern(&usages->unit_names, unit.text, unit.length);
	vec_extend_to(&usages->units, id);
	add_usage(&usages->units.items[id - 1], &usage);
}

static int compare_usages(const void *left, const void *right)
{
	const struct usage *a = left, *b = right;
	return a->cpu_ns != b->cpu_ns ? COMPARE(b->cpu_ns, a->cpu_ns) : COMPARE(b->disk_ns, a->disk_ns);
}

bool usages_find(struct model *model, struct range range, struct usages *usages, struct error *err)
{
	const uint64_t *counts = model->trace->row_counts;
	struct pivot cpu = {{counts[EVENT_switch] ? "switches" : "samples", range},
	                    "process_key",
	                    counts[EVENT_switch] ? "sum(run_ns) as cpu_ns" : "sum(weight_ns) as cpu_ns"};
	struct pivot disk = {
	        {"disk_io", range}, "process_key, op", "sum(busy_ns) as disk_ns, sum(size) as bytes, count"};
	SCOPED(mem) struct usage *by_process = mem_zarray(model->processes.count, sizeof(*by_process));
	SCOPED(facts) struct facts facts = {0};
	if (!facts_load(model, &facts, err) || !add_table(model, &cpu, by_process, err) ||
	    !add_table(model, &disk, by_process, err))
		return false;
	SCOPED(idmap) struct idmap programs = {0};
	for (size_t id = 0; id < model->processes.count; id++)
		if (by_process[id].cpu_ns || by_process[id].reads || by_process[id].writes || by_process[id].disk_ns)
			add_process(model, &model->processes.items[id], by_process[id], &programs, usages);
	vec_sort(&usages->programs, compare_usages);

	const char *sources = facts_text(&facts, "sources");
	bool was_recording = model_range(model, range).to_ns > facts_integer(&facts, FACT_RECORDING_FROM);
	usages->has_cpu = was_recording && (counts[EVENT_switch] || counts[EVENT_sample]);
	usages->has_disk = was_recording && (usages->total.disk_ns || (sources && strstr(sources, "disk")));
	return true;
}

void usages_cleanup(struct usages *usages)
{
	vec_free(&usages->programs);
	vec_free(&usages->units);
	strings_cleanup(&usages->unit_names);
}

struct usage usages_of_unit(const struct usages *usages, struct string unit)
{
	uint32_t id = unit.text ? strings_find(&usages->unit_names, unit.text, unit.length) : 0;
	return id ? usages->units.items[id - 1] : (struct usage){0};
}
