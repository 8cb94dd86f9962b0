#include "record/uprobes/study.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/units.h"
#include "record/choice.h"

bool file_identity_read(int fd, const char *path, struct file_identity *identity_out)
{
	struct statx status;
	if (statx(fd, path, AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_INO | STATX_SIZE | STATX_MTIME, &status))
		return false;
	*identity_out = (struct file_identity){idmap_pair(status.stx_dev_major, status.stx_dev_minor), status.stx_ino,
	                                       status.stx_size,
	                                       (uint64_t)status.stx_mtime.tv_sec * NS_PER_S + status.stx_mtime.tv_nsec};
	return true;
}

void wishes_cleanup(struct wishes *wishes)
{
	VEC_FOR(item, wishes)
		wish_cleanup(&item->wish);
	vec_free(wishes);
}

static bool names_path(const struct wish *wish)
{
	return wish->file && strchr(wish->file, '/');
}

bool wishes_open_files(struct wishes *wishes, struct program_files *files, struct error *err)
{
	bool has_all = true;
	VEC_FOR(item, wishes) {
		struct error why;
		if (!names_path(&item->wish))
			continue;
		if (program_files_add_path(files, item->wish.file, &why)) {
			const struct program_file *file = &files->items[files->count - 1];
			file_identity_read(file->fd, "", &item->identity);
			free(EXCHANGE(item->wish.file, mem_strdup(file->path)));
		} else if (item->is_required) {
			*err = why;
			has_all = false;
		}
	}
	return has_all;
}

bool wishes_fit_module(const void *wishes, const char *module)
{
	VEC_FOR(item, (const struct wishes *)wishes)
		if (wish_fits_module(&item->wish, module))
			return true;
	return false;
}

// A process chooses the paths that it sees, and so the debug files beside them. Our own view of the file comes first.
static void open_names(struct study *study, const struct file_identity *identity)
{
	SCOPED(mem) char *path = realpath(study->file.path, NULL);
	struct file_identity ours;
	struct names_subject subject = {study->module, .image = study->image, .root_fd = -1};
	if (path && file_identity_read(AT_FDCWD, path, &ours) && file_identity_equal(&ours, identity)) {
		subject.path = path;
	} else if (!study->distrusts_root) {
		subject.path = study->file.path;
		subject.root_fd = study->file.root_fd;
	}
	study->names = names_open(&subject);
}

bool study_open(struct study *study)
{
	struct file_identity identity;
	study->module = basename(study->file.path);
	study->verdicts = mem_zarray(study->wishes->count, sizeof(*study->verdicts));
	if (!file_identity_read(study->file.fd, "", &identity) ||
	    !image_open(fcntl(study->file.fd, F_DUPFD_CLOEXEC, 0), &study->image, &(struct error){0}))
		return false;
	bool is_program = study->is_the_subject || image_is_program(study->image);
	VEC_FOR(item, study->wishes) {
		const struct wish *wish = &item->wish;
		study->verdicts[item - study->wishes->items].applies =
		        names_path(wish)
		                ? file_identity_equal(&identity, &item->identity) ||
		                          !strcmp(wish->file, study->file.path)
		                : wish_fits_module(wish, study->module) && (is_program || wish_reaches_libraries(wish));
	}
	if (study_next(study, NULL))
		open_names(study, &identity);
	return study->names;
}

static size_t index_of(const struct study *study, const struct wish *wish)
{
	return (const struct listed_wish *)wish - study->wishes->items;
}

const struct wish *study_next(const struct study *study, const struct wish *after)
{
	for (size_t i = after ? index_of(study, after) + 1 : 0; i < study->wishes->count; i++)
		if (study->verdicts[i].applies)
			return &study->wishes->items[i].wish;
	return NULL;
}

void study_note_met(struct study *study, const struct wish *wish)
{
	study->verdicts[index_of(study, wish)].is_met = true;
}

void study_note_problem(struct study *study, const struct wish *wish, const char *format, ...)
{
	char text[sizeof(struct error){0}.text];
	va_list args;
	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	free(EXCHANGE(study->verdicts[index_of(study, wish)].problem, mem_strdup(text)));
}

void study_close(struct study *study)
{
	names_free(MOVE(study->names));
	image_free(MOVE(study->image));
	fd_cleanup(&(int){MOVE_FD(study->file.root_fd)});
}

void study_cleanup(struct study *study)
{
	study_close(study);
	for (size_t i = 0; study->verdicts && i < study->wishes->count; i++)
		free(study->verdicts[i].problem);
	free(study->verdicts);
	free(study->file.path);
	fd_cleanup(&study->file.fd);
}

void offers_add(struct offers *offers, const struct study *study, const char *name, const char *detail)
{
	vec_push(&offers->all, (struct offer){arena_text(&offers->arena, name, strlen(name)),
	                                      arena_text(&offers->arena, study->module, strlen(study->module)),
	                                      arena_text(&offers->arena, detail, strlen(detail))});
}

void offers_cleanup(struct offers *offers)
{
	vec_free(&offers->all);
	arena_cleanup(&offers->arena);
}

static int compare_offers(const void *left, const void *right)
{
	const struct offer *a = left, *b = right;
	int order = strcmp(a->module, b->module);
	order = order ? order : strcmp(a->name, b->name);
	return order ? order : strcmp(a->detail, b->detail);
}

static void sort_offers(struct offers *offers)
{
	vec_sort(&offers->all, compare_offers);
	size_t kept = 0;
	VEC_FOR(offer, &offers->all)
		if (!kept || compare_offers(&offers->all.items[kept - 1], offer))
			offers->all.items[kept++] = *offer;
	offers->all.count = kept;
}

bool offers_list(const char *word, struct program_files *files, struct offers *offers, struct error *err)
{
	enum source_id id = choice_source(word);
	const struct target_kind *kind = id == SOURCE_function ? &function_kind
	                                 : id == SOURCE_usdt   ? &usdt_kind
	                                                       : &variable_kind;
	SCOPED(wishes) struct wishes wishes = {0};
	vec_push(&wishes, (struct listed_wish){.is_required = !files->count});
	const struct wish *wish = &wishes.items->wish;
	if (!wish_parse(word, &wishes.items->wish, err) || !wishes_open_files(&wishes, files, err))
		return false;
	if (!files->count)
		return fail_usage(err, "say where to look: add a program or library, or --pid PID");
	SCOPED(mem) char *problem = NULL;
	VEC_FOR(file, files) {
		SCOPED(study)
		struct study study = {&wishes, EXCHANGE(*file, ((struct program_file){NULL, -1, -1})),
		                      file == files->items};
		if (study_open(&study))
			kind->list(&study, wish, offers);
		problem = problem ? problem : MOVE(study.verdicts->problem);
	}
	sort_offers(offers);
	return offers->all.count ||
	       (problem ? fail(err, "%s", problem) : fail(err, "no %s matches '%.200s'", kind->noun, word));
}
