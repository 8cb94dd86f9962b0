// Joins the channels of programs that start where they cannot see CHANNEL_FOLDER, which a probe reports.
#include "base/units.h"
#include "record/clock.h"
#include "record/probe/records/programs.h"
#include "record/programs/transport_state.h"

// Looking through a process's mappings takes a time that the process chooses.
#define JOINING_NS (10 * NS_PER_MS)

void transport_on_opening(struct session *session, const struct ring_entry *entry)
{
	struct transport *transport = session->transport;
	const struct channel_opening_record *record = (const void *)entry->record;
	const struct process *process = session->tasks.by_tid[record->head.tid].process;
	if (!transport || !process || idmap_get(&transport->inodes, record->inode) ||
	    EXCHANGE(*idmap_slot(&transport->opening_pids, process->mapper.pid), 1))
		return;
	vec_push(&transport->openings, (struct transport_opening){process->mapper.pid, (int64_t)record->head.time_ns});
}

static void join_late(struct transport *transport, struct transport_opening opening)
{
	size_t first = transport->links.count;
	for (int kind = 0; kind < CHANNEL_KINDS; kind++)
		if (transport->listeners[kind].client)
			transport_join(transport->session, kind, opening.pid);
	for (size_t i = first; i < transport->links.count; i++)
		transport->links.items[i]->unheard_from_ns = opening.time_ns;
}

void transport_join_openings(struct transport *transport)
{
	struct transport_opening *openings = transport->openings.items;
	size_t done = 0;
	for (int64_t until_ns = probe_clock_ns() + JOINING_NS;
	     done < transport->openings.count && probe_clock_ns() < until_ns; done++) {
		idmap_remove(&transport->opening_pids, openings[done].pid);
		join_late(transport, openings[done]);
	}
	if (done)
		memmove(openings, openings + done, (transport->openings.count -= done) * sizeof(*openings));
}
