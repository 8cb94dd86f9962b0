#include "server/open_traces.h"

#include <stdatomic.h>

#include "base/cancel.h"
#include "server/listing.h"

enum {
	MOST_OPEN = 4
};

// The list, the thread that loads it, and each call under way hold it.
struct open_trace {
	atomic_int holders;
	char *name;
	struct stat status;
	struct mapped_file file;
	struct model_options options;
	struct model *model;
	struct viewer viewer;
};

static void release(struct open_trace *open)
{
	if (--open->holders)
		return;
	viewer_cleanup(&open->viewer);
	model_cleanup(&open->model);
	mapped_file_cleanup(&open->file);
	free((void *)open->options.symbol_paths);
	free(open->name);
	free(open);
}
DEFINE_CLEANUP(open_trace, release)

static bool load(struct open_trace *open, struct error *err)
{
	SCOPED(trace) struct trace *trace = NULL;
	struct names_search search = model_names_search(&open->options);
	return import_open_memory(open->file.bytes, &search, &trace, err) &&
	       model_adopt(MOVE(trace), &open->options, &open->model, err) &&
	       viewer_load(&open->viewer, open->model, err);
}

static void *run_loader(void *context)
{
	SCOPED(open_trace) struct open_trace *open = context;
	struct error err;
	viewer_settle(&open->viewer, load(open, &err) ? NULL : &err);
	return NULL;
}

static struct open_trace *begin_loading(const struct open_options *options, const char *name, int fd,
                                        const struct stat *status, struct error *err)
{
	SCOPED(open_trace) struct open_trace *open = mem_zalloc(sizeof(*open));
	open->holders = 1;
	open->name = mem_strdup(name);
	open->status = *status;
	const char **paths = mem_zarray(options->symbol_path_count + 1, sizeof(*paths));
	for (size_t i = 0; i < options->symbol_path_count; i++)
		paths[i] = options->symbol_paths[i];
	open->options = (struct model_options){{0}, paths, options->symbol_path_count};
	viewer_init(&open->viewer, open->name, options->source_folder);
	if (!mapped_file_init(&open->file, fd, err))
		return NULL;
	pthread_t loader;
	open->holders++;
	if ((errno = pthread_create(&loader, NULL, run_loader, open))) {
		open->holders--;
		fail_os(err, "loading %s", name);
		return NULL;
	}
	pthread_detach(loader);
	return MOVE(open);
}

static struct open_trace *take_at(struct open_traces *all, size_t index)
{
	struct open_trace **at = all->traces.items + index, *taken = *at;
	memmove(at, at + 1, (--all->traces.count - index) * sizeof(struct open_trace *));
	return taken;
}

static struct open_trace *take(struct open_traces *all, const char *name)
{
	for (size_t i = 0; i < all->traces.count; i++)
		if (!strcmp(all->traces.items[i]->name, name))
			return take_at(all, i);
	return NULL;
}

// With `renews`, a file that has changed is loaded again. One that has been renamed stays as it is.
static struct open_trace *hold(struct open_traces *all, const char *name, bool renews, struct error *err)
{
	SCOPED(open_trace) struct open_trace *open = take(all, name);
	SCOPED(fd) int fd = -1;
	struct stat status;
	if ((!open || renews) && folder_open_trace(all->folder_fd, name, &fd, &status, err) &&
	    (!open || !is_unchanged(&open->status, &status))) {
		open_trace_cleanup(&open);
		open = begin_loading(&all->options, name, fd, &status, err);
	}
	if (!open)
		return NULL;
	if (all->traces.count == MOST_OPEN)
		release(take_at(all, 0));
	open->holders++;
	vec_push(&all->traces, open);
	return MOVE(open);
}

struct reply open_traces_answer(struct open_traces *all, const char *name, const char *call, const char *request)
{
	struct error err;
	pthread_mutex_lock(&all->lock);
	SCOPED(open_trace) struct open_trace *open = hold(all, name, false, &err);
	pthread_mutex_unlock(&all->lock);
	if (!open)
		return reply_failure(404, err.text);
	while (strcmp(call, "status") != 0 && viewer_status(&open->viewer).state == VIEWER_LOADING &&
	       !cancel_requested())
		continue;
	return viewer_answer(&open->viewer, call, request);
}

void open_traces_renew(struct open_traces *all, const char *name)
{
	pthread_mutex_lock(&all->lock);
	SCOPED(open_trace) struct open_trace *open = hold(all, name, true, &(struct error){0});
	pthread_mutex_unlock(&all->lock);
}

void open_traces_forget(struct open_traces *all, const char *name)
{
	pthread_mutex_lock(&all->lock);
	SCOPED(open_trace) struct open_trace *open = take(all, name);
	pthread_mutex_unlock(&all->lock);
}

void open_traces_cleanup(struct open_traces *all)
{
	VEC_FOR(open, &all->traces)
		release(*open);
	vec_free(&all->traces);
}
