// The trace behind the page, and the answers to the page's calls; nothing here knows of HTTP.
//
// Every table but LATE_TABLE is loaded before the first query. After that the model changes only for that one and when
// regions are defined, so a slow call holds up no others.
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "base/buffer.h"
#include "model/model.h"

// It can take as long as all the others together, so it is empty until a request names it.
#define LATE_TABLE "critical_path"

enum viewer_state {
	VIEWER_LOADING,
	VIEWER_READY,
	VIEWER_FAILED
};

struct viewer {
	const char *path;
	const char *source_folder; // from --source, or NULL
	struct viewer *before;     // from --before, or NULL; it is loaded first

	pthread_mutex_t lock; // for the status
	pthread_cond_t settled;
	struct viewer_status {
		enum viewer_state state;
		double progress;
		struct error message;
	} status;

	// Once it is ready.
	struct model *model;
	pthread_rwlock_t model_lock;
	atomic_bool has_late_table;
	const struct regions *given_regions; // from the command line, or NULL
	unsigned region_edition;             // grows when they change
	VEC(char *) warnings;
	struct cache *graphs, *tables; // apart, so that no table pushes out what zooming needs

	// From the command line, or NULL.
	const struct wpa_profile *given_profile;
	const struct stack_tags *stack_tags;
};

// The texts outlive the viewer.
void viewer_init(struct viewer *viewer, const char *path, const char *source_folder);
void viewer_cleanup(struct viewer *viewer);

// One thread calls these, once, while others may already be answering. The model outlives the viewer.
bool viewer_load(struct viewer *viewer, struct model *model, struct error *err);
void viewer_settle(struct viewer *viewer, const struct error *failure); // NULL once it is loaded

// Waits a little while the trace is loading, so that the page can ask again at once and never hears late.
struct viewer_status viewer_status(struct viewer *viewer);

#define JSON_TYPE "application/json"

struct reply {
	unsigned status; // as in HTTP
	const char *type;
	struct buffer body;
};

struct reply reply_failure(unsigned status, const char *message);

// Any number of threads may call this.
struct reply viewer_answer(struct viewer *viewer, const char *name, const char *request);
