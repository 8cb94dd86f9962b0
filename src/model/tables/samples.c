#include "model/lookups.h"
#include "model/stacks.h"
#include "model/stream.h"
#include "trace/unknown_cpu.h"

enum {
	TIME,
	CPU,
	THREAD,
	WEIGHT,
	RUN,
	INTERRUPT,
	STACK
};

static const struct column_decl columns[] = {
        {"time_ns", TYPE_TIME, TIME, NULL, "When it was taken"},
        {"cpu", TYPE_NUMBER, CPU, lookup_cpu, "CPU"},
        THREAD_COLUMNS(THREAD),
        {"weight_ns", TYPE_DURATION, WEIGHT, NULL, "CPU time that it stands for", .leads_up = true},
        {"run_ns", TYPE_DURATION, RUN, NULL, "The weight, if the time was the thread's own; else 0", .leads_up = true},
        {"interrupt_ns", TYPE_DURATION, INTERRUPT, NULL, "The weight, if a softirq had landed on it; else 0",
         .leads_up = true},
        {"in_kernel", TYPE_FLAG, STACK, lookup_in_kernel, "Whether the kernel's code was running"},
        {"module", TYPE_TEXT, STACK, lookup_module, "Program or library that was running"},
        {"function", TYPE_TEXT, STACK, lookup_function, "Innermost function, which may be an inlined one"},
        {"file", TYPE_TEXT, STACK, lookup_file, "Its source file"},
        {"line", TYPE_NUMBER, STACK, lookup_line, "Line in that file"},
        {"address", TYPE_ADDRESS, STACK, lookup_address, "The instruction, as linked in its module"},
        STACK_COLUMNS("stack", STACK, "Call stack"),
};

#define WEIGHT_TERMS "sum(weight_ns), count", "sum(weight_ns)"

static const struct preset_decl presets[] = {
        {"By process and stack", "process, stack", WEIGHT_TERMS},
        {"By thread and stack", "process, thread, tid, stack", WEIGHT_TERMS},
        {"By module and function", "module, function", WEIGHT_TERMS},
        {"By CPU", "cpu, process", WEIGHT_TERMS},
        {"By source line", "file, line", "function, " WEIGHT_TERMS},
};

static const struct graph_decl graphs[] = {
        {"process", "By process", GRAPH_AREAS, "process", "sum(weight_ns)", .preset = 0},
        {"thread", "By thread", GRAPH_AREAS, "thread, tid", "sum(weight_ns)", .preset = 1},
        {"module", "By module", GRAPH_AREAS, "module", "sum(weight_ns)", .preset = 2},
        {"cpu", "By CPU", GRAPH_AREAS, "cpu", "sum(weight_ns)", .preset = 3},
};

static void add_samples(struct model *model, struct table_build *build, const struct block *block)
{
	const int64_t *times = BLOCK_FIELD(block, sample, time_ns);
	const uint32_t *threads = BLOCK_FIELD(block, sample, thread);
	const uint16_t *cpus = BLOCK_FIELD(block, sample, cpu);
	const uint32_t *weights = BLOCK_FIELD(block, sample, weight_ns);
	const uint32_t *stacks = BLOCK_FIELD(block, sample, stack);
	const uint8_t *in_interrupt = BLOCK_FIELD(block, sample, in_interrupt);
	bool knows_interrupts = model->trace->row_counts[EVENT_interrupt];
	struct store *stores = build->stores;
	struct range range = model_range(model, model->options.range);
	for (uint32_t i = 0; i < block->count; i++) {
		if (threads[i] == THREAD_IDLE || !range_has(range, times[i]))
			continue;
		size_t row = build->row_count++;
		store_set(&stores[TIME], row, times[i]);
		store_set(&stores[THREAD], row, threads[i]);
		if (cpus) {
			uint32_t code = cpus[i] == UNKNOWN_CPU ? 0 : cpus[i] + 1;
			store_set(&stores[CPU], row, code);
			stores[CPU].code_count = MAX(stores[CPU].code_count, code + 1);
		}
		if (weights)
			store_set(&stores[WEIGHT], row, known_id(weights[i]));
		if (weights && in_interrupt) {
			store_set(&stores[RUN], row, in_interrupt[i] ? 0 : known_id(weights[i]));
			store_set(&stores[INTERRUPT], row,
			          in_interrupt[i]    ? known_id(weights[i])
			          : knows_interrupts ? 0
			                             : MISSING);
		}
		if (stacks)
			store_set(&stores[STACK], row, stacks_resolve(model, stacks[i], times[i]));
	}
}

static bool build_samples(struct model *model, struct table_build *build, struct error *err)
{
	field_set fields = FIELD_BIT(sample, time_ns) | FIELD_BIT(sample, thread);
	fields |= build_wants(build, CPU) ? FIELD_BIT(sample, cpu) : 0;
	fields |= build_wants(build, WEIGHT) ? FIELD_BIT(sample, weight_ns) : 0;
	if (build_wants(build, RUN) || build_wants(build, INTERRUPT))
		fields |= FIELD_BIT(sample, weight_ns) | FIELD_BIT(sample, in_interrupt);
	fields |= build_wants(build, STACK) ? FIELD_BIT(sample, stack) : 0;
	SCOPED(stream) struct stream *stream = stream_open(model, EVENT_sample, fields, model->options.range);

	size_t most_rows = model->trace->row_counts[EVENT_sample];
	build_values(build, TIME, STORE_WIDE, most_rows);
	build_values(build, CPU, STORE_CODES_16, most_rows);
	build_codes(build, THREAD, model->threads.count, most_rows);
	build_values(build, WEIGHT, STORE_SMALL, most_rows);
	build_values(build, RUN, STORE_SMALL, most_rows);
	build_values(build, INTERRUPT, STORE_SMALL, most_rows);
	if (!build_stacks(model, build, STACK, most_rows, err))
		return false;
	for (const struct block *block; (block = stream_next(stream));)
		add_samples(model, build, block);
	build_stacks_finish(model, build, STACK);
	return stream_finish(stream, err);
}

const struct table_decl samples_table = {
        .name = "samples",
        .title = "CPU usage (sampled)",
        .about = "a CPU sample (idle left out)",
        .columns = columns,
        .column_count = COUNT_OF(columns),
        .span = {"time_ns"},
        .view = {.listed = "time_ns, cpu, process, pid, tid, weight_ns, module, function",
                 .sort = "time_ns",
                 .group = "process, pid",
                 .measures = "sum(weight_ns), count",
                 .weight = "weight_ns"},
        TABLE_VIEWS(presets, graphs),
        .build = build_samples,
};
