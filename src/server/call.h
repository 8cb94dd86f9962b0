// One call of the API that ui/src/api/types.ts describes: reading its request, and where its reply goes.
//
// A member that is null counts as left out. The first mistake is kept in `err`, and readers then give harmless values,
// so a handler reads all that it needs and asks call_ok once.
#pragma once

#include <yajl/yajl_tree.h>

#include "query/step.h"
#include "server/cache.h"
#include "server/viewer.h"

struct call {
	struct viewer *viewer;
	struct model *model;
	yajl_val request;
	struct buffer *out; // JSON, unless the handler sets `is_csv`
	bool is_csv;
	struct arena arena; // for what the readers return
	struct error *err;
	bool failed;
	struct recorder_page *page; // for its calls, which have no viewer or model
};

// Parses the request, lets `answer` write to `out`, and cleans up. `call` brings only what the answer is about.
struct reply call_run(struct call about, bool (*answer)(struct call *call), const char *request);

static inline bool call_ok(const struct call *call)
{
	return !call->failed;
}

#define REQUIRED INT64_MIN

// Each reads a member of an object, or with a NULL name that value itself. The result is NULL if it is left out.
yajl_val call_member(yajl_val object, const char *name);
yajl_val call_object(struct call *call, yajl_val object, const char *name);
const char *call_optional_text(struct call *call, yajl_val object, const char *name);

const char *call_text(struct call *call, yajl_val object, const char *name);

// The page sends a file in hex, so that only one reader decides what its bytes mean.
bool call_decode_hex(const char *hex, struct buffer *bytes, struct error *err);

// Rounds the number, and brings it within the bounds. `fallback` may be REQUIRED.
int64_t call_integer(struct call *call, yajl_val object, const char *name, int64_t fallback, int64_t least,
                     int64_t most);

struct items {
	yajl_val *items;
	size_t count;
};

// An array that is left out is empty.
struct items call_array(struct call *call, yajl_val object, const char *name);

// An array of columns or terms, joined by commas; NULL if it is empty.
const char *call_list(struct call *call, yajl_val object, const char *name);

// The member `range`, which is never empty. For a graph it may reach beyond the trace.
struct range call_graph_range(struct call *call, yajl_val object);
struct range call_range(struct call *call, yajl_val object);

// The member `table`.
const struct table_decl *call_table(struct call *call, yajl_val object);
unsigned call_column(struct call *call, const struct table_decl *decl, yajl_val object, const char *name);
struct steps call_path(struct call *call, const struct table_decl *decl, yajl_val object, const char *name);

// Appends what tells this value from any other, as part of a cache's key.
void key_add(struct buffer *key, yajl_val value);
