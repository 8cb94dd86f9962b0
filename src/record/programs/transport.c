#include <sys/epoll.h>
#include <sys/syscall.h>

#include "base/units.h"
#include "record/clock.h"
#include "record/programs/transport_state.h"

// No user can crowd out another. Each link takes three mappings, of which the kernel allows 65,530.
enum {
	MOST_PROCESS_LINKS = 64,
	MOST_USER_LINKS = 4096,
	MOST_LINKS = 16384
};

struct transport *transport_create(struct session *session)
{
	struct transport *transport = mem_zalloc(sizeof(*transport));
	transport->session = session;
	transport->most_user_chunks = sysconf(_SC_PHYS_PAGES) / 4 / (CHANNEL_CHUNK_BYTES / CHANNEL_PAGE_BYTES);
	cycle_clock_init(&transport->clock);
	// The C library's own list is for robust mutexes, and this thread has none.
	transport->robust = (struct robust_list_head){{&transport->robust.list}, CHANNEL_PAGE_BYTES};
	syscall(SYS_get_robust_list, 0, &transport->robust_before, &(size_t){0});
	syscall(SYS_set_robust_list, &transport->robust, sizeof(transport->robust));
	return transport;
}

bool transport_listen(struct session *session, const struct transport_client *client, const char *request,
                      struct error *err)
{
	if (!session->transport)
		session->transport = transport_create(session);
	struct transport_listener *listener = &session->transport->listeners[client->kind];
	*listener = (struct transport_listener){session->transport, client, mem_strdup(request)};
	return channel_post_open(&listener->post, client->kind, session->transport->clock.kind, request, err) &&
	       (!epoll_ctl(session->epoll_fd, EPOLL_CTL_ADD, listener->post.socket_fd,
	                   &(struct epoll_event){.events = EPOLLIN | EPOLLET}) ||
	        fail_os(err, "watching for programs"));
}

static void count_up(struct idmap *counts, uint64_t key)
{
	++*idmap_slot(counts, key);
}

static void count_down(struct idmap *counts, uint64_t key)
{
	if (idmap_get(counts, key) == 1)
		idmap_remove(counts, key);
	else
		--*idmap_slot(counts, key);
}

static bool has_room_for(const struct transport *transport, const struct channel_caller *caller)
{
	return transport->links.count < MOST_LINKS &&
	       idmap_get(&transport->link_count_by_uid, caller->uid) < MOST_USER_LINKS &&
	       idmap_get(&transport->link_count_by_pid, caller->pid) < MOST_PROCESS_LINKS;
}

static void add_link(struct transport_listener *listener, const struct channel_caller *caller, struct channel_file file,
                     bool is_robust)
{
	struct transport *transport = listener->transport;
	struct transport_link *link = mem_alloc(sizeof(*link));
	*link = (struct transport_link){.listener = listener,
	                                .file = file,
	                                .reader.control = file.control,
	                                .pid = caller->pid,
	                                .uid = caller->uid,
	                                .arrived_ns = caller->arrived_ns,
	                                .is_robust = is_robust};
	vec_push(&transport->links, link);
	count_up(&transport->link_count_by_pid, link->pid);
	count_up(&transport->link_count_by_uid, link->uid);
	count_up(&transport->inodes, file.inode);
	transport->has_new_links = true;
	if (is_robust) {
		channel_file_link(&file)->next = transport->robust.list.next;
		__atomic_store_n(&transport->robust.list.next, channel_file_link(&file), __ATOMIC_RELEASE);
		transport->robust_count++;
	}
}

static void note_unheard(const struct transport_listener *listener, uint32_t pid, const char *reason)
{
	struct session *session = listener->transport->session;
	int64_t now_ns = session->origin_ns + session->now_ns;
	if (session->tasks.by_pid[pid])
		session_add_loss(session, now_ns, now_ns, -1, 0, listener->client->lost_bit, reason);
}

void transport_admit(struct transport_listener *listener, const struct channel_caller *caller,
                     const struct process *process)
{
	struct transport *transport = listener->transport;
	struct channel_file file;
	if (caller->pid >= MOST_TIDS || !channel_file_open(caller->fd, &file))
		return;
	bool is_robust = transport->robust_count < ROBUST_LIST_LIMIT;
	// For a moment after fork, a child still has its parent's channel.
	if (file.anchor->kind != listener->client->kind || idmap_get(&transport->inodes, file.inode) ||
	    (process && file.anchor->pid != process->own_pid)) {
		channel_file_close(&file);
	} else if (!channel_file_claim(&file, caller->fd, &listener->post.offer, process ? listener->request : NULL,
	                               is_robust ? (uint32_t)gettid() : CHANNEL_OFFERED)) {
		if (process)
			note_unheard(listener, caller->pid, "a program had no room for another recording");
		channel_file_close(&file);
	} else if (!caller->pid || transport->is_stopped || !has_room_for(transport, caller)) {
		if (!transport->is_stopped)
			note_unheard(listener, caller->pid, "too many programs were writing records");
		channel_file_release(&file, listener->post.offer.token);
		channel_file_close(&file);
	} else {
		add_link(listener, caller, file, is_robust);
	}
}

static void take_sent(void *listener, const struct channel_caller *caller)
{
	transport_admit(listener, caller, NULL);
}

void transport_collect(struct transport *transport)
{
	for (int kind = 0; kind < CHANNEL_KINDS; kind++)
		if (transport->listeners[kind].client)
			channel_post_collect(&transport->listeners[kind].post, take_sent, &transport->listeners[kind]);
}

static bool is_known(const void *transport, uint64_t inode)
{
	return idmap_get(&((const struct transport *)transport)->inodes, inode);
}

void transport_join(struct session *session, enum channel_purpose kind, uint32_t pid)
{
	struct transport *transport = session->transport;
	const struct process *process = pid < MOST_TIDS ? session->tasks.by_pid[pid] : NULL;
	if (!process || process->ended)
		return;
	SCOPED(vec) struct channel_fds fds = {0};
	channel_files_find(pid, is_known, transport, &fds);
	VEC_FOR(fd, &fds) {
		struct channel_caller caller = {*fd, pid, process->mapper.uid, probe_clock_ns()};
		if (channel_file_is_sound(*fd))
			transport_admit(&transport->listeners[kind], &caller, process);
		close(*fd);
	}
}

static void list_threads(const struct tasks *tasks, struct transport_link *link)
{
	for (uint32_t first = 0; first < MOST_TIDS; first += TASK_BLOCK_IDS)
		for (uint32_t tid = first; tasks->used_blocks[first / TASK_BLOCK_IDS] && tid < first + TASK_BLOCK_IDS;
		     tid++)
			if (tasks->by_tid[tid].process == link->program.process)
				*idmap_slot(&link->tids, tasks->by_tid[tid].own_tid) = tid;
}

bool transport_bind(struct session *session, struct transport_link *link)
{
	struct process *process = session->tasks.by_pid[link->pid];
	// A younger process has only inherited the number.
	if (!process || !process->id || process->ended || process->start_ns > link->arrived_ns)
		return false;
	link->program.process = process;
	link->process_start_ns = process->start_ns;
	if (process->own_pid != process->tgid)
		list_threads(&session->tasks, link);
	return true;
}

bool transport_definition(struct session *session, const struct transport_program *program, uint32_t id,
                          struct cursor *bytes_out)
{
	struct transport_link *link = (struct transport_link *)program;
	return channel_reader_definition(&link->reader, id, session->transport->definition, bytes_out);
}

void transport_each(struct session *session, enum channel_purpose kind,
                    void (*visit)(struct session *session, struct transport_program *program))
{
	for (size_t i = 0; session->transport && i < session->transport->links.count; i++) {
		struct transport_link *link = session->transport->links.items[i];
		if (link->listener->client->kind != kind || !link->program.state || link->is_over)
			continue;
		if (link->program.process != session->tasks.by_pid[link->pid])
			link->program.process = &session->transport->vanished;
		visit(session, &link->program);
	}
}

static void free_link(struct transport *transport, struct transport_link *link)
{
	channel_file_release(&link->file, link->listener->post.offer.token);
	if (link->program.state && link->listener->client->free)
		link->listener->client->free(link->program.state);
	count_down(&transport->link_count_by_pid, link->pid);
	count_down(&transport->link_count_by_uid, link->uid);
	count_down(&transport->inodes, link->file.inode);
	transport->pager.given_bytes -= link->reader.paged_until;
	transport->robust_count -= link->is_robust;
	channel_file_close(&link->file);
	channel_reader_cleanup(&link->reader);
	idmap_cleanup(&link->tids);
	free(link);
}

void transport_sweep(struct transport *transport)
{
	if (!transport->has_ended_links || !channel_pager_is_idle(&transport->pager, 0))
		return;
	transport->has_ended_links = false;
	// The kernel may walk the list at any moment. Links are in it from the newest to the oldest.
	struct robust_list *older = &transport->robust.list;
	VEC_FOR(link, &transport->links)
		if (!(*link)->is_over && (*link)->is_robust)
			channel_file_link(&(*link)->file)->next = EXCHANGE(older, channel_file_link(&(*link)->file));
	__atomic_store_n(&transport->robust.list.next, older, __ATOMIC_RELEASE);
	size_t kept = 0;
	VEC_FOR(link, &transport->links) {
		if ((*link)->is_over)
			free_link(transport, *link);
		else
			transport->links.items[kept++] = *link;
	}
	transport->links.count = kept;
}

void transport_stop(struct transport *transport)
{
	if (EXCHANGE(transport->is_stopped, true))
		return;
	while (!channel_pager_is_idle(&transport->pager, NS_PER_S))
		continue;
	VEC_FOR(link, &transport->links)
		channel_file_release(&(*link)->file, (*link)->listener->post.offer.token);
	for (struct transport_listener *each = transport->listeners; each < transport->listeners + CHANNEL_KINDS;
	     each++) {
		if (!each->client)
			continue;
		channel_post_withdraw(&each->post);
		channel_post_collect(&each->post, take_sent, each);
		channel_post_close(&each->post);
	}
}

void transport_free(struct transport *transport)
{
	transport_stop(transport);
	syscall(SYS_set_robust_list, transport->robust_before, sizeof(transport->robust));
	VEC_FOR(link, &transport->links)
		free_link(transport, *link);
	for (int kind = 0; kind < CHANNEL_KINDS; kind++)
		free(transport->listeners[kind].request);
	vec_free(&transport->links);
	vec_free(&transport->heap);
	vec_free(&transport->openings);
	idmap_cleanup(&transport->opening_pids);
	idmap_cleanup(&transport->link_count_by_pid);
	idmap_cleanup(&transport->link_count_by_uid);
	idmap_cleanup(&transport->inodes);
	cycle_clock_cleanup(&transport->clock);
	free(transport);
}
