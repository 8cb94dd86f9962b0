// What CPUs do apart from threads: idle states, frequencies and interrupts.
#include "import/linux/translations.h"

static void end_stay(struct machine *machine, struct machine_cpu *cpu)
{
	if (!EXCHANGE(cpu->is_idle, false))
		return;
	END_NOW(machine, cpu->stay);
	backlog_add(&machine->backlog, EVENT_idle, &cpu->stay);
}

static bool read_state(const struct hit *hit, int64_t *cpu_out, int64_t *state_out)
{
	return hit_number(hit, "cpu_id", cpu_out) && (uint64_t)*cpu_out < MOST_CPUS &&
	       hit_number(hit, "state", state_out);
}

bool translate_idle(struct tracepoints *tracepoints, const struct hit *hit)
{
	struct machine *machine = tracepoints->machine;
	int64_t number, state;
	if (!read_state(hit, &number, &state))
		return false;
	struct machine_cpu *cpu = machine_cpu(machine, number);
	end_stay(machine, cpu);
	cpu->is_idle = (int32_t)state >= 0;
	// The driver's names for its states are not in the file.
	SCOPED(mem) char *name = cpu->is_idle ? mem_printf("state%d", (int32_t)state) : NULL;
	cpu->stay = (struct idle_event){machine->now_ns, .cpu = (int32_t)number, .depth = (int32_t)state,
	                                .state = word(tracepoints, name)};
	return true;
}

void finish_idle_stays(struct tracepoints *tracepoints)
{
	VEC_FOR(cpu, &tracepoints->machine->cpus) {
		cpu->stay.unfinished = true;
		end_stay(tracepoints->machine, cpu);
	}
}

bool translate_frequency(struct tracepoints *tracepoints, const struct hit *hit)
{
	int64_t cpu, khz;
	if (!read_state(hit, &cpu, &khz))
		return false;
	BACKLOG_ADD(&tracepoints->machine->backlog, counter, tracepoints->machine->now_ns,
	            word(tracepoints, "cpu.frequency"), (uint32_t)khz * 1000LL, word(tracepoints, "Hz"), (int32_t)cpu);
	return true;
}

static bool enter(struct tracepoints *tracepoints, const struct hit *hit, const char *kind, int64_t number,
                  const char *name)
{
	struct machine_cpu *cpu = machine_cpu(tracepoints->machine, hit->cpu);
	// Only missing exits make it so deep.
	if (cpu->handlers.count == MOST_NESTED_HANDLERS)
		cpu->handlers.count = 0;
	vec_push(&cpu->handlers,
	         (struct interrupt_event){tracepoints->machine->now_ns, .cpu = hit->cpu, .thread = hit->thread,
	                                  .kind = word(tracepoints, kind), .name = word(tracepoints, name),
	                                  .number = (int32_t)number, .stack = hit->stack});
	return true;
}

static bool leave(struct tracepoints *tracepoints, const struct hit *hit, const char *kind, const char *field)
{
	struct machine_cpu *cpu = machine_cpu(tracepoints->machine, hit->cpu);
	int64_t number;
	if (!hit_number(hit, field, &number))
		return false;
	uint32_t kind_id = word(tracepoints, kind);
	for (size_t depth = cpu->handlers.count; depth--;) {
		struct interrupt_event event = cpu->handlers.items[depth];
		if (event.kind != kind_id || event.number != number)
			continue;
		END_NOW(tracepoints->machine, event);
		event.own_ns = event.duration_ns - event.own_ns;
		cpu->handlers.count = depth;
		if (depth)
			cpu->handlers.items[depth - 1].own_ns += event.duration_ns;
		backlog_add(&tracepoints->machine->backlog, EVENT_interrupt, &event);
		return true;
	}
	return false;
}

bool translate_irq_entry(struct tracepoints *tracepoints, const struct hit *hit)
{
	int64_t line;
	return hit_number(hit, "irq", &line) &&
	       enter(tracepoints, hit, "irq", line, hit_text(tracepoints, hit, "name"));
}

bool translate_irq_exit(struct tracepoints *tracepoints, const struct hit *hit)
{
	return leave(tracepoints, hit, "irq", "irq");
}

bool translate_softirq_entry(struct tracepoints *tracepoints, const struct hit *hit)
{
	static const char *const names[] = {"HI",       "TIMER",   "NET_TX", "NET_RX",  "BLOCK",
	                                    "IRQ_POLL", "TASKLET", "SCHED",  "HRTIMER", "RCU"};
	int64_t number;
	return hit_number(hit, "vec", &number) &&
	       enter(tracepoints, hit, "softirq", number, (uint64_t)number < COUNT_OF(names) ? names[number] : NULL);
}

bool translate_softirq_exit(struct tracepoints *tracepoints, const struct hit *hit)
{
	return leave(tracepoints, hit, "softirq", "vec");
}

bool translate_vector_entry(struct tracepoints *tracepoints, const struct hit *hit)
{
	int64_t vector;
	const char *name = hit->kind->name;
	SCOPED(mem) char *stem = mem_printf("%.*s", (int)(strrchr(name, '_') - name), name);
	return hit_number(hit, "vector", &vector) && enter(tracepoints, hit, "irq", vector, stem);
}

bool translate_vector_exit(struct tracepoints *tracepoints, const struct hit *hit)
{
	return leave(tracepoints, hit, "irq", "vector");
}
