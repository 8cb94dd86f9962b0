#include "server/viewer.h"

#include <sqlite3.h>
#include <time.h>

#include "base/clock.h"
#include "base/units.h"
#include "model/path/question.h"
#include "model/stacks.h"
#include "query/stack_tags.h"
#include "server/calls.h"
#include "server/json.h"

enum {
	GRAPH_CACHE_BYTES = 1000 << 20,
	TABLE_CACHE_BYTES = 400 << 20,
	SQL_HEAP_BYTES = 1 << 30,
	STATUS_WAIT_NS = 100 * NS_PER_MS
};

void viewer_init(struct viewer *viewer, const char *path, const char *source_folder)
{
	*viewer = (struct viewer){path,
	                          source_folder,
	                          .lock = PTHREAD_MUTEX_INITIALIZER,
	                          PTHREAD_COND_INITIALIZER,
	                          {.message = {"Opening the trace"}},
	                          .model_lock = PTHREAD_RWLOCK_INITIALIZER,
	                          .graphs = cache_create(GRAPH_CACHE_BYTES),
	                          .tables = cache_create(TABLE_CACHE_BYTES)};
	// A runaway query then fails by itself, instead of taking the server with it.
	sqlite3_hard_heap_limit64(SQL_HEAP_BYTES);
}

void viewer_cleanup(struct viewer *viewer)
{
	cache_free(viewer->graphs);
	cache_free(viewer->tables);
	VEC_FOR(warning, &viewer->warnings)
		free(*warning);
	vec_free(&viewer->warnings);
}

static void announce(struct viewer *viewer, enum viewer_state state, double progress, const char *doing,
                     const char *what)
{
	pthread_mutex_lock(&viewer->lock);
	viewer->status = (struct viewer_status){state, progress};
	error_set(&viewer->status.message, 0, false, "%s%s", doing, what);
	pthread_cond_broadcast(&viewer->settled);
	pthread_mutex_unlock(&viewer->lock);
}

void viewer_settle(struct viewer *viewer, const struct error *failure)
{
	announce(viewer, failure ? VIEWER_FAILED : VIEWER_READY, 1, failure ? failure->text : "", "");
}

bool viewer_load(struct viewer *viewer, struct model *model, struct error *err)
{
	double step = 1.0 / (double)(table_decl_count + 2);
	struct error cause;
	announce(viewer, VIEWER_LOADING, step, "Reading ", "stacks and symbols");
	if (!stacks_load(model, err))
		return false;
	model->question = &(struct question){0};
	for (size_t i = 0; i < table_decl_count; i++) {
		announce(viewer, VIEWER_LOADING, step * (double)(i + 2), "Reading ", table_decls[i]->name);
		if (!rows_index(model, table_decls[i], &cause))
			vec_push(&viewer->warnings, mem_strdup(cause.text));
	}
	model->question = NULL;
	if (!stack_tags_apply(viewer->stack_tags, model, NULL, &cause))
		vec_push(&viewer->warnings, mem_strdup(cause.text));
	model->frozen = true;
	viewer->model = model;
	return true;
}

struct viewer_status viewer_status(struct viewer *viewer)
{
	struct timespec until = deadline_after(STATUS_WAIT_NS);
	pthread_mutex_lock(&viewer->lock);
	while (viewer->status.state == VIEWER_LOADING &&
	       !pthread_cond_clockwait(&viewer->settled, &viewer->lock, CLOCK_MONOTONIC, &until))
		continue;
	struct viewer_status status = viewer->status;
	pthread_mutex_unlock(&viewer->lock);
	return status;
}

struct reply reply_failure(unsigned status, const char *message)
{
	struct reply reply = {status, JSON_TYPE};
	JSON_OBJECT(&reply.body, NULL)
		json_add_text(&reply.body, "error", message);
	return reply;
}

static bool rebuild_late_table(const struct viewer *viewer, struct error *err)
{
	struct model *model = viewer->model;
	const struct table_decl *decl;
	if (!table_decl_find(LATE_TABLE, &decl, err))
		return false;
	model->frozen = false;
	table_replace(model, decl, &(struct table_build){0});
	bool built = rows_index(model, decl, err) && stack_tags_apply(viewer->stack_tags, model, NULL, err);
	model->frozen = true;
	return built;
}

static bool fill_late_table(struct viewer *viewer, struct error *err)
{
	pthread_rwlock_wrlock(&viewer->model_lock);
	bool filled = viewer->has_late_table ||
	              (rebuild_late_table(viewer, err) && (!viewer->before || rebuild_late_table(viewer->before, err)));
	viewer->has_late_table = filled;
	pthread_rwlock_unlock(&viewer->model_lock);
	return filled;
}

#define LIST_CALL(name, needs_trace) {#name, answer_##name, needs_trace},
static const struct handler {
	const char *name;
	bool (*answer)(struct call *call);
	bool needs_trace;
} handlers[] = {CALLS(LIST_CALL)};

struct reply viewer_answer(struct viewer *viewer, const char *name, const char *request)
{
	const struct handler *handler = handlers;
	while (strcmp(handler->name, name) != 0)
		if (++handler == handlers + COUNT_OF(handlers))
			return reply_failure(404, "there is no such call");
	if (handler->needs_trace) {
		struct viewer_status status = viewer_status(viewer);
		if (status.state != VIEWER_READY)
			return reply_failure(503, status.state == VIEWER_FAILED ? status.message.text
			                                                        : "the trace is still loading");
	}
	if (!handler->needs_trace)
		return call_run((struct call){viewer}, handler->answer, request);
	struct error err;
	if (!viewer->has_late_table && strcasestr(request, LATE_TABLE) && !fill_late_table(viewer, &err))
		return reply_failure(500, err.text);
	(handler->answer == answer_regions ? pthread_rwlock_wrlock : pthread_rwlock_rdlock)(&viewer->model_lock);
	struct reply reply = call_run((struct call){viewer, viewer->model}, handler->answer, request);
	pthread_rwlock_unlock(&viewer->model_lock);
	return reply;
}
