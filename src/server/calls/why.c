// A critical path: its causes and flame graph, and its course over time.
#include "query/timeline.h"
#include "report/asking.h"
#include "report/causes_text.h"
#include "report/path_flame.h"
#include "server/calls.h"
#include "server/json.h"

enum {
	MOST_CAUSES = 50,
	MOST_DETAILS = 8,
	MOST_THREADS = 200,
	FLAME_FINEST = 4000
};

struct answer {
	struct asked asked;
	struct causes causes;
	struct path_flame flame;
	// The last comes first, and each ends where the one before it in this list starts.
	VEC(struct course {
		int64_t from_ns;
		uint32_t tally;
	}) course;
};

static void release_evidence(void *evidence)
{
	evidence_free(evidence);
}

static bool make_evidence(void *model, struct cached *made_out, struct error *err)
{
	struct evidence *evidence;
	if (!evidence_gather(model, &evidence, err))
		return false;
	*made_out = (struct cached){evidence, evidence_size_bytes(evidence), release_evidence};
	return true;
}

static void answer_free(struct answer *answer)
{
	asked_cleanup(&answer->asked);
	causes_cleanup(&answer->causes);
	path_flame_cleanup(&answer->flame);
	vec_free(&answer->course);
	free(answer);
}
DEFINE_CLEANUP(answer, answer_free)

static void release_answer(void *answer)
{
	answer_free(answer);
}

static void note_stretch(void *context, const struct stretch *stretch)
{
	struct answer *answer = context;
	vec_push(&answer->course, (struct course){stretch->from_ns, causes_note(&answer->causes, stretch)});
	path_flame_note(&answer->flame, stretch);
}

static bool read_question(struct call *call, struct asked *asked)
{
	yajl_val question = call_object(call, call->request, "question");
	int64_t tid = call_integer(call, question, "tid", -1, -1, INT32_MAX);
	SCOPED(mem) char *typed = mem_printf("%d", (int)tid);
	struct asking asking = {tid < 0 ? NULL : typed, .range = call_range(call, question),
	                        .thread = call_integer(call, question, "thread_key", 0, 0, UINT32_MAX)};
	return call_ok(call) && asking_resolve(call->model, &asking, asked, call->err);
}

static bool make_answer(void *context, struct cached *made_out, struct error *err)
{
	struct call *call = context;
	SCOPED(answer) struct answer *answer = mem_zalloc(sizeof(*answer));
	SCOPED(buffer) struct buffer key = {0};
	SCOPED(cache_entry) struct cache_entry *evidence = NULL;
	buffer_add_text(&key, "evidence");
	if (!read_question(call, &answer->asked) ||
	    !cache_hold(call->viewer->graphs, &key, make_evidence, call->model, &evidence, err))
		return false;
	answer->causes.model = call->model;
	path_flame_init(&answer->flame, call->model);
	path_walk(cache_value(evidence), &answer->asked.question, note_stretch, answer);
	causes_merge(&answer->causes);
	path_flame_finish(&answer->flame, FLAME_FINEST);
	size_t size_bytes = answer->course.count * sizeof(struct course) +
	                    answer->causes.tallies.count * (sizeof(struct tally) + sizeof(struct example)) +
	                    answer->flame.boxes.count * sizeof(struct flame_box);
	*made_out = (struct cached){MOVE(answer), size_bytes, release_answer};
	return true;
}

static bool hold_answer(struct call *call, struct cache_entry **entry_out)
{
	SCOPED(buffer) struct buffer key = {0};
	buffer_add_text(&key, "why ");
	key_add(&key, call_member(call->request, "question"));
	return cache_hold(call->viewer->graphs, &key, make_answer, call, entry_out, call->err);
}

static void add_name(struct buffer *out, const struct model *model, uint32_t thread, bool with_thread)
{
	SCOPED(buffer) struct buffer name = {0};
	causes_add_name(model, thread, with_thread, &name);
	json_add_text(out, "name", buffer_text(&name));
}

static void add_range(struct buffer *out, const char *name, int64_t from_ns, int64_t to_ns)
{
	JSON_OBJECT(out, name) {
		json_add_integer(out, "from_ns", from_ns);
		json_add_integer(out, "to_ns", to_ns);
	}
}

static void add_stack(struct buffer *out, const struct model *model, struct waiter waiter)
{
	uint32_t path = model->stacks->all.items[waiter.stack].path;
	JSON_OBJECT(out, NULL) {
		add_name(out, model, waiter.thread, true);
		json_add_integer(out, "tid", model_thread(model, waiter.thread)->tid);
		json_add_value(out, "stack", model, value_of(model, TYPE_STACK, path ? (int64_t)path : MISSING));
	}
}

static void add_cause(struct buffer *out, const struct model *model, const struct cause *cause)
{
	const struct example *longest = &cause->longest;
	JSON_OBJECT(out, NULL) {
		json_add_text(out, "kind", cause_kind_name(longest->blame.kind));
		add_name(out, model, longest->blame.thread, cause_has_one_name(cause));
		json_add_integer(out, "tid",
		                 cause_has_one_thread(cause) ? model_thread(model, longest->blame.thread)->tid
		                                             : MISSING);
		json_add_text(out, "place", cause->place);
		json_add_integer(out, "duration_ns", cause->time_ns);
		json_add_integer(out, "count", cause->count);
		add_range(out, "longest", longest->from_ns, longest->from_ns + longest->length_ns);
		JSON_ARRAY(out, "details") {
			for (size_t i = 0; i < MIN(cause->details.count, MOST_DETAILS); i++) {
				JSON_OBJECT(out, NULL) {
					json_add_text(out, "text", cause->details.items[i].text);
					json_add_integer(out, "duration_ns", cause->details.items[i].time_ns);
				}
			}
		}
		json_add_integer(out, "waiter_count", longest->waiter_count);
		JSON_ARRAY(out, "chain") {
			for (uint32_t i = 0; i < MIN(longest->waiter_count, KEPT_WAITERS); i++)
				add_stack(out, model, longest->waiters[i]);
			add_stack(out, model, (struct waiter){longest->blame.thread, cause->stack});
		}
	}
}

struct share {
	uint32_t thread;
	int64_t time_ns;
};

static int compare_shares(const void *left, const void *right)
{
	const struct share *a = left, *b = right;
	return a->time_ns != b->time_ns ? COMPARE(b->time_ns, a->time_ns) : COMPARE(a->thread, b->thread);
}

static void add_threads(struct buffer *out, const struct answer *answer)
{
	const struct model *model = answer->causes.model;
	SCOPED(mem) struct share *shares = mem_zarray(model->threads.count, sizeof(*shares));
	VEC_FOR(tally, &answer->causes.tallies) {
		shares[tally->blame.thread].thread = tally->blame.thread;
		shares[tally->blame.thread].time_ns += tally->time_ns;
	}
	uint32_t subject = answer->asked.question.items->thread;
	shares[0] = (struct share){subject, EXCHANGE(shares[subject].time_ns, 0)};
	qsort(shares + 1, model->threads.count - 1, sizeof(*shares), compare_shares);
	JSON_ARRAY(out, "threads") {
		for (size_t i = 0; i < MIN(model->threads.count, MOST_THREADS) && (!i || shares[i].time_ns); i++) {
			JSON_OBJECT(out, NULL) {
				json_add_integer(out, "key", shares[i].thread);
				add_name(out, model, shares[i].thread, true);
				json_add_integer(out, "tid", model_thread(model, shares[i].thread)->tid);
				json_add_integer(out, "duration_ns", shares[i].time_ns);
			}
		}
	}
}

static void add_flame(struct buffer *out, const struct path_flame *flame)
{
	static const char *const kinds[] = {[FLAME_GROUP] = "group", [FLAME_USER] = "user", [FLAME_KERNEL] = "kernel"};
	JSON_OBJECT(out, "flame") {
		JSON_ARRAY(out, "labels") {
			VEC_FOR(box, &flame->boxes) {
				const char *module = box->module.text;
				SCOPED(mem)
				char *label = mem_printf("%s%s%s", module ? module : "", module ? "!" : "",
				                         box->name.text ? box->name.text : "");
				json_add_text(out, NULL, label);
			}
		}
		JSON_ARRAY(out, "kinds")
			VEC_FOR(box, &flame->boxes)
				json_add_text(out, NULL, kinds[box->kind]);
		JSON_ADD_EACH(out, "depth", box, &flame->boxes, box->depth);
		JSON_ADD_EACH(out, "total", box, &flame->boxes, box->weight);
	}
}

static void add_advice(void *out, const char *sentence)
{
	json_add_text(out, NULL, sentence);
}

bool answer_why(struct call *call)
{
	SCOPED(cache_entry) struct cache_entry *held = NULL;
	if (!hold_answer(call, &held))
		return false;
	const struct answer *answer = cache_value(held);
	const struct causes *causes = &answer->causes;
	struct buffer *out = call->out;
	JSON_OBJECT(out, NULL) {
		add_range(out, "range", answer->asked.question.items->from_ns, answer->asked.question.items->to_ns);
		add_threads(out, answer);
		json_add_integer(out, "cause_count", (int64_t)causes->all.count);
		JSON_ARRAY(out, "causes")
			for (size_t i = 0; i < MIN(causes->all.count, MOST_CAUSES); i++)
				add_cause(out, call->model, &causes->all.items[i]);
		JSON_ARRAY(out, "advice")
			causes_advise(causes, add_advice, out);
		add_flame(out, &answer->flame);
	}
	return true;
}

struct piece {
	int64_t from_ns, to_ns;
	const struct tally *tally;
};

// Where stretches are shorter than buckets, each bucket goes to the one at its start.
bool answer_why_course(struct call *call)
{
	struct buckets buckets = call_buckets(call);
	SCOPED(cache_entry) struct cache_entry *held = NULL;
	if (!call_ok(call) || !hold_answer(call, &held))
		return false;
	const struct answer *answer = cache_value(held);
	const struct episode *episode = answer->asked.question.items;
	const struct course *course = answer->course.items;
	struct range range = buckets_range(buckets);
	SCOPED(vec) VEC(struct piece) pieces = {0};
	for (int64_t now_ns = MAX(range.from_ns, episode->from_ns); now_ns < MIN(range.to_ns, episode->to_ns);) {
		size_t at = COUNT_BEFORE(answer->course.count, i, course[i].from_ns > now_ns);
		int64_t to_ns = at ? course[at - 1].from_ns : episode->to_ns;
		to_ns = MIN(MAX(to_ns, now_ns + (1LL << buckets.shift)), episode->to_ns);
		const struct tally *tally = &answer->causes.tallies.items[course[at].tally];
		struct piece *last = pieces.count ? &pieces.items[pieces.count - 1] : NULL;
		if (last && last->tally->cause == tally->cause && last->tally->blame.thread == tally->blame.thread)
			last->to_ns = to_ns;
		else
			vec_push(&pieces, (struct piece){now_ns, to_ns, tally});
		now_ns = to_ns;
	}
	JSON_ARRAY(call->out, NULL) {
		VEC_FOR(piece, &pieces) {
			JSON_OBJECT(call->out, NULL) {
				json_add_integer(call->out, "from_ns", piece->from_ns);
				json_add_integer(call->out, "to_ns", piece->to_ns);
				json_add_integer(call->out, "thread", piece->tally->blame.thread);
				json_add_integer(call->out, "cause", piece->tally->cause);
				json_add_text(call->out, "kind", cause_kind_name(piece->tally->blame.kind));
			}
		}
	}
	return true;
}
