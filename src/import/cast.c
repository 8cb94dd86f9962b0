#include "import/cast.h"

uint32_t cast_begin_process(struct cast *cast, struct process_event event)
{
	uint32_t earlier = idmap_get(&cast->process_by_pid, (uint32_t)event.pid);
	event.creator =
	        event.origin == ORIGIN_EXEC ? earlier : idmap_get(&cast->process_by_pid, (uint32_t)event.parent_pid);
	event.session_id = -1;
	event.id = MAX(cast->processes.count, 1);
	vec_extend_to(&cast->processes, event.id + 1);
	cast->processes.items[event.id] = (struct cast_process){event.pid, event.parent_pid, event.name};
	backlog_add(cast->backlog, EVENT_process, &event);
	return *idmap_slot(&cast->process_by_pid, (uint32_t)event.pid) = event.id;
}

uint32_t cast_process(struct cast *cast, int32_t pid)
{
	uint32_t id = idmap_get(&cast->process_by_pid, (uint32_t)pid);
	if (id || pid < 0)
		return id;
	return cast_begin_process(
	        cast, (struct process_event){BACKLOG_ALREADY, .origin = ORIGIN_EXISTING, .pid = pid, .parent_pid = -1});
}

uint32_t cast_begin_thread(struct cast *cast, int64_t time_ns, enum origin origin, int32_t pid, int32_t tid)
{
	uint32_t id = MAX(cast->threads.count, THREAD_IDLE + 1), process = cast_process(cast, pid);
	vec_extend_to(&cast->threads, id + 1);
	cast->threads.items[id] = (struct cast_thread){tid, process};
	BACKLOG_ADD(cast->backlog, thread, .time_ns = time_ns, .id = id, .origin = origin, .process = process,
	            .tid = tid);
	return *idmap_slot(&cast->thread_by_tid, (uint32_t)tid) = id;
}

uint32_t cast_thread(struct cast *cast, int32_t pid, int32_t tid)
{
	if (tid < 0)
		return 0;
	uint32_t id = idmap_get(&cast->thread_by_tid, (uint32_t)tid);
	uint32_t process = id ? cast->threads.items[id].process : 0;
	if (id && (pid < 0 || !process || cast->processes.items[process].pid == pid))
		return id;
	return cast_begin_thread(cast, BACKLOG_ALREADY, ORIGIN_EXISTING, pid, tid);
}

void cast_name_process(struct cast *cast, int64_t time_ns, uint32_t process, const char *name)
{
	uint32_t text = trace_writer_string(cast->writer, name);
	if (process && text && EXCHANGE(cast->processes.items[process].name, text) != text)
		BACKLOG_ADD(cast->backlog, process_name, .time_ns = time_ns, .process = process, .name = text);
}

void cast_name_thread(struct cast *cast, int64_t time_ns, uint32_t thread, const char *name)
{
	uint32_t text = trace_writer_string(cast->writer, name);
	if (thread > THREAD_IDLE && text && EXCHANGE(cast->threads.items[thread].name, text) != text)
		BACKLOG_ADD(cast->backlog, thread_name, .time_ns = time_ns, .thread = thread, .name = text);
}

void cast_cleanup(struct cast *cast)
{
	idmap_cleanup(&cast->process_by_pid);
	idmap_cleanup(&cast->thread_by_tid);
	vec_free(&cast->processes);
	vec_free(&cast->threads);
}
