#include "record/meters/readings.h"

#include "base/units.h"
#include "record/clock.h"

#define SHORTEST_PAUSE_NS (90 * NS_PER_MS) // the next poll after this is about a tenth of a second on
#define LONGEST_PAUSE_NS NS_PER_S
#define PAUSE_PER_COST 1000

void gauge_repeat(struct session *session, const struct gauge *gauge, struct quantity quantity, int cpu,
                  uint32_t process)
{
	if (gauge->is_set)
		TRACE_ADD(session->writer, counter, .time_ns = session->now_ns,
		          .name = session_word(session, quantity.name), .value = gauge->value,
		          .unit = session_word(session, quantity.unit), .cpu = cpu, .process = process);
}

void gauge_set(struct session *session, struct gauge *gauge, struct quantity quantity, int64_t value, int cpu,
               uint32_t process)
{
	if (gauge->is_set && gauge->value == value)
		return;
	*gauge = (struct gauge){value, true};
	gauge_repeat(session, gauge, quantity, cpu, process);
}

void tally_add(struct session *session, int64_t *total, struct quantity quantity, int64_t change, int64_t since_ns,
               uint32_t process)
{
	if (!change)
		return;
	*total += change;
	TRACE_ADD(session->writer, tally, .time_ns = session->now_ns, .interval_ns = session->now_ns - since_ns,
	          .name = session_word(session, quantity.name), .value = *total, .change = change,
	          .unit = session_word(session, quantity.unit), .process = process);
}

bool pace_begin(struct pace *pace, const struct session *session)
{
	if (session->now_ns < pace->due_ns)
		return false;
	pace->began_cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	return true;
}

void pace_end(struct pace *pace, const struct session *session)
{
	int64_t pause_ns = (clock_ns(CLOCK_THREAD_CPUTIME_ID) - pace->began_cpu_ns) * PAUSE_PER_COST;
	// The first round meets everything anew, and says little of the cost of the others.
	pause_ns = pace->due_ns ? MIN(MAX(pause_ns, SHORTEST_PAUSE_NS), LONGEST_PAUSE_NS) : SHORTEST_PAUSE_NS;
	pace->due_ns = session->now_ns + pause_ns;
}

void readings_sweep(struct session *session, const char *program)
{
	SCOPED(buffer) struct buffer nothing = {0};
	if (!probes_iterate(session->probes, program, &nothing, &(struct error){0}))
		session_add_loss(session, session->origin_ns + session->now_ns, probe_clock_ns(), -1, 0, LOST_COUNTERS,
		                 "the processes could not be read");
}

void *casebook_find(struct casebook *casebook, const struct session *session, uint32_t tid)
{
	const struct process *process = session->tasks.by_tid[tid].process;
	// The last threads of an ended program can outlast the reuse of its id.
	if (!process || !process->id || session->tasks.by_pid[process->mapper.pid] != process)
		return NULL;
	uint32_t *place = idmap_slot(&casebook->by_pid, process->mapper.pid);
	if (!*place) {
		vec_push(&casebook->accounts, mem_zalloc(casebook->account_bytes));
		*place = casebook->accounts.count;
	}
	struct account *account = casebook->accounts.items[*place - 1];
	if (account->process != process->id) {
		memset(account, 0, casebook->account_bytes);
		*account = (struct account){process->mapper.pid, process->id, process->start_ns};
	}
	return account;
}

static void drop_accounts(struct casebook *casebook, const struct session *session, bool renumbered)
{
	for (size_t i = casebook->accounts.count; i--;) {
		struct account *account = casebook->accounts.items[i];
		const struct process *process = session->tasks.by_pid[account->pid];
		if (process && process->start_ns == account->start_ns && !(renumbered && process->ended)) {
			account->process = renumbered ? process->id : account->process;
			continue;
		}
		struct account *last = casebook->accounts.items[i] =
		        casebook->accounts.items[--casebook->accounts.count];
		*idmap_slot(&casebook->by_pid, last->pid) = i + 1;
		idmap_remove(&casebook->by_pid, account->pid);
		free(account);
	}
}

void casebook_prune(struct casebook *casebook, const struct session *session)
{
	drop_accounts(casebook, session, false);
}

void casebook_renumber(struct casebook *casebook, const struct session *session)
{
	drop_accounts(casebook, session, true);
}

void casebook_cleanup(struct casebook *casebook)
{
	VEC_FOR(account, &casebook->accounts)
		free(*account);
	vec_free(&casebook->accounts);
	idmap_cleanup(&casebook->by_pid);
}
