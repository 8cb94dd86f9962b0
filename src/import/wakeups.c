#include "import/wakeups.h"

void wakeups_supply(struct import *import, struct backlog *backlog)
{
	if (!BACKLOG_COUNT(backlog, switch))
		return;
	import_warn(import, "the file has no wake-ups, so each wait includes its time in the run queue");
	SCOPED(mem) bool *is_awake = mem_zarray(BACKLOG_COUNT(backlog, thread) + THREAD_IDLE + 1, sizeof(bool));
	BACKLOG_FOR(thread, backlog, thread)
		is_awake[thread->id] = thread->origin != ORIGIN_EXISTING;
	backlog_sort(backlog, EVENT_switch);
	BACKLOG_FOR(row, backlog, switch) {
		is_awake[row->prev] = row->state == STATE_READY;
		if (row->next > THREAD_IDLE && !EXCHANGE(is_awake[row->next], true))
			BACKLOG_ADD(backlog, wakeup, row->time_ns, row->cpu, row->next);
	}
}
