#include "record/cpus.h"

#include <ctype.h>
#include <sys/epoll.h>

#include "base/file.h"
#include "base/units.h"
#include "record/clock.h"
#include "record/stacks/spaces.h"
#include "trace/transitions.h"

#define SETTLED_AFTER_NS (100 * NS_PER_MS)

bool cpus_count(unsigned *count_out, struct error *err)
{
	SCOPED(buffer) struct buffer list = {0};
	if (!file_read_path("/sys/devices/system/cpu/present", &list, 64 << 10))
		return fail_os(err, "recording needs /sys mounted: reading /sys/devices/system/cpu/present");
	// The list is in order, so the last number is the greatest.
	char *text = buffer_text(&list), *last = text + strcspn(text, "\n");
	while (last > text && isdigit((unsigned char)last[-1]))
		last--;
	*count_out = strtoul(last, NULL, 10) + 1;
	return true;
}

static bool open_mappings(struct session *session, unsigned cpu, int epoll_fd, struct error *err)
{
	struct perf_ring *ring = &session->cpus[cpu].mappings;
	return perf_ring_open(ring, cpu, session->wakes_for_mappings, err) &&
	       (!epoll_ctl(epoll_fd, EPOLL_CTL_ADD, ring->fd, &(struct epoll_event){.events = EPOLLIN | EPOLLET}) ||
	        fail_os(err, "watching the mappings of CPU %u", cpu));
}

static bool open_sources(struct session *session, unsigned cpu, struct error *err)
{
	for (size_t i = 0; i < session->active.count; i++) {
		const struct source *source = session->active.items[i].source;
		if (source->open_cpu && !source->open_cpu(session, cpu, &session->cpus[cpu].event_fds[i], err))
			return false;
	}
	return true;
}

static void close_sources(struct session_cpu *cpu)
{
	for (size_t i = 0; i < SOURCE_COUNT; i++)
		if (cpu->event_fds[i] >= 0)
			close(MOVE_FD(cpu->event_fds[i]));
}

bool cpus_open_mappings(struct session *session, int epoll_fd, struct error *err)
{
	session->cpus = mem_zarray(session->probes->cpu_count, sizeof(*session->cpus));
	for (unsigned cpu = 0; cpu < session->probes->cpu_count; cpu++) {
		session->cpus[cpu].mappings.fd = -1;
		memset(session->cpus[cpu].event_fds, -1, sizeof(session->cpus[cpu].event_fds));
	}
	for (unsigned cpu = 0; cpu < session->probes->cpu_count; cpu++)
		if (!open_mappings(session, cpu, epoll_fd, err) && err->os_code != ENODEV)
			return false;
	return true;
}

bool cpus_open_sources(struct session *session, struct error *err)
{
	for (unsigned cpu = 0; cpu < session->probes->cpu_count; cpu++)
		if (session->cpus[cpu].mappings.fd >= 0 && !open_sources(session, cpu, err) && err->os_code != ENODEV)
			return false;
	return true;
}

void cpus_close_sources(struct session *session)
{
	for (unsigned cpu = 0; cpu < session->probes->cpu_count; cpu++)
		close_sources(&session->cpus[cpu]);
}

static bool reopen(struct session *session, unsigned cpu, int epoll_fd)
{
	struct session_cpu *state = &session->cpus[cpu];
	struct error ignored;
	close_sources(state);
	perf_ring_read(&state->mappings, cpu, &session->mapping_queue);
	perf_ring_close(&state->mappings);
	if (open_mappings(session, cpu, epoll_fd, &ignored) && open_sources(session, cpu, &ignored))
		return true;
	perf_ring_close(&state->mappings);
	return false;
}

static void note_offline(struct session *session, unsigned cpu, int64_t until_ns)
{
	session_add_loss(session, session->cpus[cpu].alive_ns, until_ns, (int)cpu, 0, LOST_SAMPLES | LOST_MAPPINGS,
	                 "CPU offline");
}

// Threads stay on their CPUs and in their waits while the machine sleeps, and must not be charged for that time.
static void note_sleep(struct session *session)
{
	struct ring *ring = probes_ring(session->probes, 0);
	int64_t from_ns = (int64_t)__atomic_exchange_n(&ring->sleep_from_ns, 0, __ATOMIC_ACQ_REL);
	if (from_ns)
		session_add_loss(session, from_ns, (int64_t)ring->sleep_to_ns, -1, 0, LOST_SAMPLES | LOST_SWITCHES,
		                 SLEEP_REASON);
}

// Hotplug takes many steps, and the events are opened again after each. They count as alive once the steps have
// stopped.
void cpus_follow_hotplug(struct session *session, int epoll_fd)
{
	int64_t now_ns = probe_clock_ns();
	note_sleep(session);
	for (unsigned cpu = 0; cpu < session->probes->cpu_count; cpu++) {
		struct session_cpu *state = &session->cpus[cpu];
		uint32_t count = __atomic_load_n(&probes_ring(session->probes, cpu)->hotplug_count, __ATOMIC_ACQUIRE);
		if (EXCHANGE(state->hotplug_count, count) != count) {
			state->reopened_ns = reopen(session, cpu, epoll_fd) ? probe_clock_ns() : 0;
		} else if (state->reopened_ns && now_ns - state->reopened_ns >= SETTLED_AFTER_NS) {
			note_offline(session, cpu, EXCHANGE(state->reopened_ns, 0));
			spaces_read_all(session);
		}
		if (state->mappings.fd >= 0 && !state->reopened_ns)
			state->alive_ns = now_ns;
	}
}

void cpus_note_offline(struct session *session, int64_t end_ns)
{
	note_sleep(session);
	for (unsigned cpu = 0; cpu < session->probes->cpu_count; cpu++) {
		const struct session_cpu *state = &session->cpus[cpu];
		if (state->reopened_ns || (state->mappings.fd < 0 && state->alive_ns))
			note_offline(session, cpu, state->reopened_ns ? state->reopened_ns : end_ns);
	}
}

void cpus_cleanup(struct session *session)
{
	for (unsigned cpu = 0; session->cpus && cpu < session->probes->cpu_count; cpu++) {
		close_sources(&session->cpus[cpu]);
		perf_ring_close(&session->cpus[cpu].mappings);
	}
	free(session->cpus);
}
