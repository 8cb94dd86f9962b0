#include "record/uprobes/target_files.h"

#include <fcntl.h>

#include "base/file.h"
#include "base/parallel.h"
#include "base/suggest.h"
#include "base/units.h"
#include "record/choice.h"
#include "symbols/name_pattern.h"

// Far longer than any record that names one of its sites can be on its way.
#define KEEP_UNUSED_NS (30 * NS_PER_S)

enum {
	MOST_WISHES = 1024,
	MOST_FILES = 8192,
	MOST_SINGLE_UPROBES = 1000
};

static bool add_wish(struct target_files *files, const struct session *session, const char *word, bool is_required,
                     struct error *err)
{
	if (word != files->kind->fixed_wish && (files->kind->fixed_wish || choice_source(word) != files->kind->id))
		return true;
	if (files->wishes->count == MOST_WISHES)
		return fail_usage(err, "a recording takes %d names for each source: use a pattern", MOST_WISHES);
	vec_push(files->wishes, (struct listed_wish){.is_required = is_required});
	struct wish *wish = &files->wishes->items[files->wishes->count - 1].wish;
	const char *folder = session->options->folder;
	if (!wish_parse(word, wish, err))
		return false;
	if (folder && wish->file && *wish->file != '/' && strchr(wish->file, '/'))
		free(EXCHANGE(wish->file, mem_printf("%s/%s", folder, wish->file)));
	return true;
}

bool targets_are_named(const struct session *session)
{
	return session->command_pid || session->options->pids.count;
}

bool target_files_configure(struct target_files *files, struct session *session, struct error *err)
{
	files->wishes = mem_zalloc(sizeof(*files->wishes));
	if (files->kind->fixed_wish && !add_wish(files, session, files->kind->fixed_wish, false, err))
		return false;
	SOURCE_WORDS_FOR(word, session->options)
		if (!add_wish(files, session, word.text, !word.profile, err))
			return false;
	VEC_FOR(item, files->wishes)
		if (!targets_are_named(session) && !files->kind->fixed_wish &&
		    (!item->wish.file || !strcmp(item->wish.file, "*")))
			return fail_usage(
			        err,
			        "%.200s: say which program: add -- COMMAND or --pid PID, or its file as in %s:FILE:%s",
			        item->wish.typed, sources[files->kind->id]->name,
			        files->kind == &usdt_kind ? "PROVIDER:NAME" : "NAME");
	files->is_machine_wide = !targets_are_named(session) && !session->probes->config.scoped;
	files->verdicts = mem_zarray(files->wishes->count, sizeof(*files->verdicts));
	files->by_site = mem_zarray(files->kind->most_sites, sizeof(*files->by_site));
	return true;
}

static uint64_t key_of(const struct file_identity *identity)
{
	return check_add(check_add(check_add(check_add(1, identity->device), identity->inode), identity->size_bytes),
	                 identity->modified_ns);
}

static struct target_file *known_file(const struct target_files *files, const struct file_identity *identity)
{
	uint32_t id = idmap_get(&files->by_identity, key_of(identity));
	return id && file_identity_equal(&files->all.items[id - 1]->identity, identity) ? files->all.items[id - 1]
	                                                                                : NULL;
}

static struct target_file *add_file(struct target_files *files, struct file_identity identity,
                                    struct program_file opened)
{
	struct target_file *file = mem_alloc(sizeof(*file));
	*file = (struct target_file){
	        identity, files->kind, {files->wishes, opened, .distrusts_root = files->is_machine_wide}};
	vec_push(&files->all, file);
	*idmap_slot(&files->by_identity, key_of(&identity)) = files->all.count;
	return file;
}

static void file_free(struct target_file *file)
{
	if (file->plan)
		file->kind->free_plan(file->plan);
	study_cleanup(&file->study);
	free(file);
}

static void study_file(void *context)
{
	struct target_file *file = context;
	struct study *study = &file->study;
	struct file_identity identity;
	if (study->file.fd < 0)
		study->file.fd = file_open_regular(AT_FDCWD, file->link.path);
	if (file_identity_read(study->file.fd, "", &identity) && file_identity_equal(&identity, &file->identity) &&
	    study_open(study))
		file->plan = file->kind->plan(study);
	if (!file->is_from_start)
		study_close(study);
}

static bool take_sites(struct target_files *files, struct plan *plan, struct error *err)
{
	size_t count = plan->uprobes.count, end = 0;
	if (!uprobes_come_in_bulk() && count > MOST_SINGLE_UPROBES)
		return fail_usage(err,
		                  "that takes %zu probes, and this kernel, which attaches them one by one, is given %d",
		                  count, MOST_SINGLE_UPROBES);
	for (size_t run = 0; run < count; end++) {
		if (end == files->kind->most_sites)
			return fail_usage(err, "that takes %zu more probes, and a recording has room for %u", count,
			                  files->kind->most_sites);
		run = files->by_site[end] ? 0 : run + 1;
	}
	plan->first_site = end - count;
	for (size_t site = plan->first_site; site < end; site++)
		files->by_site[site] = plan;
	return true;
}

static void take_verdicts(struct target_files *files, const struct target_file *file, const char *failure)
{
	for (size_t i = 0; file->study.verdicts && i < files->wishes->count; i++) {
		struct verdict *all = &files->verdicts[i], *own = &file->study.verdicts[i];
		all->applies |= own->applies;
		all->is_met |= own->is_met && !failure;
		const char *problem = own->is_met && failure ? failure : own->problem;
		if (problem)
			free(EXCHANGE(all->problem, mem_printf("%s: %s", file->study.module, problem)));
	}
}

static void adopt(struct target_files *files, struct session *session, struct target_file *file)
{
	struct error err;
	bool has_failed = file->plan && files->kind->program && !take_sites(files, file->plan, &err);
	take_verdicts(files, file, has_failed ? err.text : NULL);
	if (has_failed)
		files->kind->free_plan(MOVE(file->plan));
	file->is_ready = true;
	if (!file->plan || !files->kind->program) {
		fd_cleanup(&(int){MOVE_FD(file->study.file.fd)});
		return;
	}
	if (files->kind->adopt)
		files->kind->adopt(session, file->plan);
	if (files->is_machine_wide)
		file->everywhere = placement_start(&files->placements, file->plan, file->study.file.fd, 0, 0);
}

// The caller frees it.
static char *suggest(const struct target_files *files, size_t index)
{
	const struct wish *wish = &files->wishes->items[index].wish;
	SCOPED(offers) struct offers offers = {0};
	VEC_FOR(each, &files->all) {
		struct study *study = &(*each)->study;
		if (study->names && study->verdicts[index].applies &&
		    (wish->file || files->kind == &usdt_kind || image_is_program(study->image)))
			files->kind->list(study, &(struct wish){.name = "*"}, &offers);
	}
	// A name is compared without what the user may leave out before it, and a variable without its fields.
	SCOPED(vec) VEC(const char *) names = {0};
	VEC_FOR(offer, &offers.all)
		vec_push(&names, strrchr(offer->name, ':') ? strrchr(offer->name, ':') + 1 : offer->name);
	const char *typed = strrchr(wish->name, ':') ? strrchr(wish->name, ':') + 1 : wish->name;
	SCOPED(mem) char *stem = mem_printf("%.*s", (int)strcspn(typed, wish->hz ? ".[-" : "*?[("), typed);
	const char *nearest = suggest_nearest(stem, names.items, names.count);
	for (size_t i = 0; nearest && i < names.count; i++)
		if (names.items[i] == nearest)
			return mem_printf("did you mean '%.200s'? ", offers.all.items[i].name);
	return mem_strdup(names.count || files->kind == &usdt_kind ? ""
	                  : wish->hz                               ? "it has no debug information. "
	                                                           : "it has no symbols. ");
}

static bool check_wish(const struct target_files *files, size_t index, const char *subject, struct error *err)
{
	const struct wish *wish = &files->wishes->items[index].wish;
	const struct verdict *verdict = &files->verdicts[index];
	const char *source = sources[files->kind->id]->name;
	if (verdict->is_met || !files->wishes->items[index].is_required)
		return true;
	if (verdict->problem)
		return fail_usage(err, "%.200s: %s", wish->typed, verdict->problem);
	if (wish->file && (!verdict->applies || name_has_wildcards(wish->file)))
		return true;
	SCOPED(mem) char *advice = suggest(files, index);
	if (wish->file)
		return fail_usage(err, "%.200s has no %s '%.200s': %s'wholetrace sources %s FILE' lists them",
		                  wish->file, files->kind->noun, wish->name, advice, source);
	return fail_usage(
	        err,
	        "no %s of %.200s matches '%.200s': %s'wholetrace sources %s PROGRAM' lists them; for a program or "
	        "library that comes later, put its path first, as in %s:./FILE:%.100s",
	        files->kind->noun, subject, wish->typed + strlen(source) + 1, advice, source, source,
	        wish->typed + strlen(source) + 1);
}

static void study_one(void *context, size_t index, unsigned worker)
{
	(void)worker;
	study_file(((struct target_files *)context)->all.items[index]);
}

static bool open_first_files(struct target_files *files, const struct session *session, struct program_files *opened,
                             bool *is_runnable_out, struct error *err)
{
	const struct record_options *options = session->options;
	// A path may be one that only a container has.
	if (!wishes_open_files(files->wishes, opened, err) && !options->pids.count)
		return false;
	VEC_FOR(pid, &options->pids)
		if (!program_files_add_process(opened, *pid, err))
			return false;
	if (!targets_are_named(session))
		program_files_add_machine(opened);
	*is_runnable_out = !session->command_pid || options->pids.count ||
	                   program_files_add_command(opened, session->command_name, &(struct error){0});
	return true;
}

bool target_files_prepare(struct target_files *files, struct session *session, struct error *err)
{
	SCOPED(program_files) struct program_files opened = {.wants = wishes_fit_module, .context = files->wishes};
	bool is_runnable; // if not, running the command will say why
	if (!open_first_files(files, session, &opened, &is_runnable, err))
		return false;
	VEC_FOR(file, &opened) {
		struct file_identity identity;
		if (file_identity_read(file->fd, "", &identity) && !known_file(files, &identity))
			add_file(files, identity, EXCHANGE(*file, ((struct program_file){NULL, -1, -1})))
			        ->is_from_start = true;
	}
	parallel_for(files->all.count, study_one, files);
	VEC_FOR(file, &files->all)
		adopt(files, session, *file);
	const char *subject = session->options->pids.count ? "the chosen processes" : session->command_name;
	for (size_t i = 0; i < files->wishes->count && is_runnable; i++)
		if (!check_wish(files, i, subject, err))
			return false;
	VEC_FOR(file, &files->all)
		study_close(&(*file)->study);
	return true;
}

struct target_file *target_files_find(struct target_files *files, const struct session *session,
                                      const struct process *process, const struct mapping *mapping)
{
	const struct binary *binary = mapping->binary;
	if (!binary->path || !binary->image || !wishes_fit_module(files->wishes, binary->name))
		return NULL;
	// Copies of one build share a binary, but a probe belongs to one inode.
	struct mapped_link link = mapped_link(process->mapper.pid, mapping->start, mapping->end);
	struct file_identity identity, shared;
	if (!file_identity_read(image_fd(binary->image), "", &shared))
		return NULL;
	if (!file_identity_read(AT_FDCWD, link.path, &identity) || identity.size_bytes != shared.size_bytes)
		identity = shared;
	struct target_file *file = known_file(files, &identity);
	if (!file && files->all.count < MOST_FILES) {
		int fd = file_identity_equal(&identity, &shared) ? fcntl(image_fd(binary->image), F_DUPFD_CLOEXEC, 0)
		                                                 : -1;
		file = add_file(files, identity,
		                (struct program_file){mem_strdup(binary->path), fd,
		                                      fcntl(binary->root_fd, F_DUPFD_CLOEXEC, 0)});
		file->link = link;
		file->job = job_start(study_file, file);
	}
	files->is_full |= !file;
	if (file)
		file->used_ns = session->now_ns;
	return file;
}

static void drop_unused(struct target_files *files, int64_t now_ns)
{
	size_t kept = 0;
	VEC_FOR(each, &files->all) {
		struct target_file *file = *each;
		file->used_ns = file->user_count ? now_ns : file->used_ns;
		if (!file->is_ready || file->is_from_start || now_ns - file->used_ns < KEEP_UNUSED_NS) {
			files->all.items[kept++] = file;
			continue;
		}
		if (file->everywhere)
			placement_end(&files->placements, file->everywhere);
		if (file->plan)
			memset(files->by_site + file->plan->first_site, 0,
			       file->plan->uprobes.count * sizeof(*files->by_site));
		file_free(file);
	}
	if (EXCHANGE(files->all.count, kept) == kept)
		return;
	idmap_cleanup(&files->by_identity);
	for (size_t i = 0; i < kept; i++)
		*idmap_slot(&files->by_identity, key_of(&files->all.items[i]->identity)) = i + 1;
}

void target_files_tend(struct target_files *files, struct session *session)
{
	VEC_FOR(file, &files->all)
		if (!(*file)->is_ready && job_wait(&(*file)->job, 0))
			adopt(files, session, *file);
	if (EXCHANGE(files->is_full, false))
		session_remark(session, "%s: it looks into %d programs and libraries at a time, and there were more",
		               sources[files->kind->id]->name, MOST_FILES);
	drop_unused(files, session->now_ns);
	placements_tend(&files->placements);
}

void target_files_stop(struct target_files *files, struct session *session)
{
	for (size_t i = 0; i < files->wishes->count; i++) {
		const struct verdict *verdict = &files->verdicts[i];
		if (verdict->problem || (!verdict->is_met && !files->kind->fixed_wish))
			session_remark(session, "%.200s: %s", files->wishes->items[i].wish.typed,
			               verdict->problem ? verdict->problem : "no file that was loaded has it");
	}
	VEC_FOR(file, &files->all)
		if ((*file)->everywhere)
			placement_end(&files->placements, MOVE((*file)->everywhere));
}

void target_files_cleanup(struct target_files *files)
{
	bool is_stuck = false;
	VEC_FOR(each, &files->all) {
		struct target_file *file = *each;
		if (file->everywhere)
			placement_end(&files->placements, file->everywhere);
		if (job_wait(&file->job, is_stuck ? 0 : NS_PER_S))
			file_free(file);
		else
			is_stuck = true;
	}
	placements_cleanup(&files->placements);
	for (size_t i = 0; files->verdicts && i < files->wishes->count; i++)
		free(files->verdicts[i].problem);
	free(files->verdicts);
	free(files->by_site);
	vec_free(&files->all);
	idmap_cleanup(&files->by_identity);
	// A job that is stuck keeps its memory, and may yet read the wishes.
	if (!is_stuck) {
		wishes_cleanup(files->wishes);
		free(files->wishes);
	}
}
