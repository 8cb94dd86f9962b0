// What is wrong in the trace, each with the graph that shows it.
#include "report/findings.h"
#include "server/calls.h"
#include "server/json.h"

static void add_finding(struct buffer *out, struct finding *finding)
{
	JSON_OBJECT(out, NULL) {
		json_add_text(out, "kind", finding->kind);
		json_add_text(out, "title", buffer_text(&finding->title));
		json_add_text(out, "evidence", buffer_text(&finding->evidence));
		json_add_integer(out, "from_ns", finding->range.from_ns);
		json_add_integer(out, "to_ns", finding->range.to_ns);
		json_add_text(out, "table", finding->table);
		json_add_text(out, "graph", finding->graph);
		json_add_text(out, "where", buffer_text(&finding->where));
	}
}

static bool make_reply(void *context, struct cached *made_out, struct error *err)
{
	struct call *call = context;
	SCOPED(findings) struct findings findings = {0};
	if (!findings_find(call->model, call->model->options.range, &findings, err))
		return false;
	struct buffer reply = {0};
	JSON_OBJECT(&reply, NULL)
		JSON_ARRAY(&reply, "findings")
			VEC_FOR(finding, &findings)
				add_finding(&reply, finding);
	*made_out = (struct cached){buffer_text(&reply), reply.count, free};
	return true;
}

// They are of all that is loaded, so that going to one does not change the list.
bool answer_findings(struct call *call)
{
	SCOPED(buffer) struct buffer key = {0};
	SCOPED(cache_entry) struct cache_entry *held = NULL;
	buffer_add_text(&key, "findings");
	if (!cache_hold(call->viewer->graphs, &key, make_reply, call, &held, call->err))
		return false;
	buffer_add_text(call->out, cache_value(held));
	return true;
}
