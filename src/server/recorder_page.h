// What is behind the recorder page: the recordings, through the helper, and the traces of one folder.
// ui/src/api/recorder.ts describes its calls.
#pragma once

#include "server/helper.h"
#include "server/listing.h"
#include "server/open_traces.h"

struct recorder_page {
	const char *folder;
	int folder_fd;
	struct helper *helper;
	struct open_traces open;
	pthread_mutex_t lock; // for the listing
	struct listing listing;
};

// What it is given outlives it.
void recorder_page_init(struct recorder_page *page, const char *folder, int folder_fd, struct helper *helper,
                        struct open_options options);
void recorder_page_cleanup(struct recorder_page *page);

// Any number of threads may call this.
struct reply recorder_page_answer(struct recorder_page *page, const char *name, const char *request);

// Each is a function answer_NAME, in calls/profiles.c, calls/recordings.c or calls/saved.c.
// clang-format off
#define RECORDER_CALLS(C) \
	C(setup) C(adopt) C(recordings) C(elevate) C(start) C(save) C(stop) C(cancel) \
	C(traces) C(notes) C(annotate) C(rename) C(delete)
// clang-format on

struct call;
#define DECLARE_RECORDER_CALL(name) bool answer_##name(struct call *call);
RECORDER_CALLS(DECLARE_RECORDER_CALL)
