#include "record/stacks/spaces.h"

#include <fnmatch.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/parse.h"
#include "record/session.h"

static void describe(struct session *session, const struct process *process, const struct mapping *mapping)
{
	TRACE_ADD(session->writer, mapping, .time_ns = session->now_ns, .process = process->id,
	          .binary = stack_tree_binary(&session->tree, &mapping->binary->frames), .address = mapping->start,
	          .size = mapping->end - mapping->start, .offset = mapping->offset);
}

void spaces_describe(struct session *session, const struct process *process)
{
	VEC_FOR(mapping, &process->space.mappings)
		describe(session, process, mapping);
}

static struct binary *jit_of(struct session *session, struct process *process, const struct mapping_notice *notice)
{
	if (!process->jit)
		process->jit = binaries_add_jit(&session->binaries, notice, &process->mapper);
	return process->jit;
}

static void update_jit_author(const struct process *process)
{
	struct jit_author *author = &process->jit->jit.own;
	author->own_pid = process->own_pid;
	author->uid = process->mapper.uid;
	author->start_ns = process->start_ns;
}

void spaces_end_jit(struct process *process)
{
	if (!process->jit)
		return;
	update_jit_author(process);
	MOVE(process->jit)->process_ended = true;
}

void spaces_fork(struct session *session, const struct process *parent, struct process *child, int64_t fork_ns)
{
	child->jit_omits_frame_pointers = parent->jit_omits_frame_pointers;
	child->mapper.root_fd = parent->mapper.root_fd;
	if (parent->jit) {
		update_jit_author(parent);
		struct mapping_notice notice = {.pid = child->mapper.pid, .tid = child->mapper.pid};
		jit_files_inherit(&jit_of(session, child, &notice)->jit, &parent->jit->jit, fork_ns);
	}
	VEC_FOR(mapping, &parent->space.mappings) {
		struct mapping copy = *mapping;
		copy.binary = copy.binary == parent->jit ? child->jit : copy.binary;
		space_map(&child->space, copy);
	}
}

// A server may have given up root since it started.
static void update_uid(struct process *process)
{
	char path[32];
	struct stat status;
	snprintf(path, sizeof(path), "/proc/%u", process->mapper.pid);
	if (!stat(path, &status))
		process->mapper.uid = status.st_uid;
}

void spaces_update_jit_authors(struct session *session)
{
	VEC_FOR(process, &session->tasks.processes) {
		if ((*process)->jit && (*process)->jit->frames.addresses.count) {
			update_uid(*process);
			update_jit_author(*process);
		}
	}
}

void spaces_end_all_jit(struct session *session)
{
	spaces_update_jit_authors(session);
	VEC_FOR(process, &session->tasks.processes)
		spaces_end_jit(*process);
}

void spaces_clear(struct session *session, struct process *process)
{
	spaces_end_jit(process);
	process->space.mappings.count = 0;
	process->lacks_mappings = false;
	process->jit_omits_frame_pointers = false;
	process->generation = ++session->tasks.generation;
}

static struct binary *find_binary(struct session *session, struct process *process, const struct mapping_notice *notice)
{
	if (!strcmp(notice->path, "[vdso]"))
		return binaries_find_vdso(&session->binaries, notice->start <= UINT32_MAX);
	if (mapping_is_anonymous(notice->path))
		return jit_of(session, process, notice);
	struct binary *binary = binaries_find_file(&session->binaries, notice, &process->mapper);
	// Memory files hold either a program or a JIT's code.
	bool is_code_heap = starts_with(notice->path, "/memfd:") && !binary->image && !binary->is_late;
	return is_code_heap ? jit_of(session, process, notice) : binary;
}

static void place(struct session *session, struct process *process, uint64_t start, uint64_t size, uint64_t offset,
                  struct binary *binary)
{
	struct mapping mapping = {start, start + size, offset, 0, binary, session->now_ns};
	if (binary->kind == CODE_ELF &&
	    (!binary->image || !image_bias(binary->image, start, size, offset, &mapping.bias)))
		mapping.bias = start - offset;
	enum space_change change = space_map(&process->space, mapping);
	if (change == SPACE_REPLACED)
		process->generation = ++session->tasks.generation;
	if (change != SPACE_SAME && !process->in_exec)
		describe(session, process, &mapping);
}

// HotSpot's compiled code may leave an outer frame's pointer in the register, which would give a stack that looks whole
// and lacks frames. The option that prevents it comes in an argument or a variable.
static bool jvm_keeps_frame_pointers(uint32_t pid)
{
	static const char option[] = "+PreserveFramePointer";
	SCOPED(buffer) struct buffer settings = {0};
	proc_read(pid, "cmdline", &settings, 8 << 20);
	proc_read(pid, "environ", &settings, 8 << 20);
	return settings.count && memmem(settings.items, settings.count, option, strlen(option));
}

static void add_mapping(struct session *session, struct process *process, const struct mapping_notice *notice)
{
	if (is_kernel_address(notice->start))
		return;
	// A JIT maps its dump for no other reason than to tell profilers where it is.
	if (!fnmatch("jit-*.dump", basename(notice->path), 0)) {
		struct jit_author *author = &jit_of(session, process, notice)->jit.own;
		if (author->dump_fd < 0)
			author->dump_fd = binaries_open_jitdump(&session->binaries, notice, &process->mapper);
		return;
	}
	if (!strcmp(basename(notice->path), "libjvm.so"))
		process->jit_omits_frame_pointers = !jvm_keeps_frame_pointers(process->mapper.pid);
	struct binary *binary = find_binary(session, process, notice);
	place(session, process, notice->start, notice->size, binary->path ? notice->offset : 0, binary);
}

void spaces_on_notice(struct session *session, const struct mapping_notice *notice)
{
	struct process *process = notice->pid < MOST_TIDS ? session->tasks.by_pid[notice->pid] : NULL;
	if (!process || process->ended)
		return;
	if (notice->is_exec) {
		spaces_clear(session, process);
		process->in_exec = true;
	} else {
		add_mapping(session, process, notice);
	}
}

void spaces_read_proc(struct session *session, struct process *process, uint32_t tid)
{
	SCOPED(buffer) struct buffer maps = {0};
	process->lacks_mappings = !proc_read(tid, "maps", &maps, 1 << 30) || !maps.count;
	if (process->lacks_mappings)
		return;
	struct mapping_notice notice;
	for (char *rest = buffer_text(&maps); maps_next(&rest, &notice);) {
		notice.pid = process->mapper.pid;
		notice.tid = tid;
		add_mapping(session, process, &notice);
	}
}

void spaces_read_all(struct session *session)
{
	VEC_FOR(each, &session->tasks.processes) {
		struct process *process = *each;
		if (process->id && !process->ended && session->tasks.by_pid[process->mapper.pid] == process)
			spaces_read_proc(session, process, process->mapper.pid);
	}
}

void spaces_use_late_files(struct session *session)
{
	for (struct binary *stand_in, *binary; binaries_take_late(&session->binaries, &stand_in, &binary);) {
		VEC_FOR(each, &session->tasks.processes) {
			struct process *process = *each;
			for (size_t i = 0; !process->ended && i < process->space.mappings.count; i++) {
				struct mapping old = process->space.mappings.items[i];
				if (old.binary == stand_in)
					place(session, process, old.start, old.end - old.start, old.offset, binary);
			}
		}
	}
}
