#include "report/causes.h"

#include "report/cell.h"
#include "report/glance.h"

static uint64_t hash_blame(const struct blame *blame)
{
	return idmap_pair(blame->thread, blame->stack) ^
	       (idmap_pair(blame->other ^ blame->op << 16, blame->object) + ((uint64_t)blame->kind << 28)) *
	               0x9e3779b97f4a7c15ULL;
}

uint32_t causes_find_tally(struct causes *causes, const struct blame *blame)
{
	for (uint64_t key = hash_blame(blame);; key++) {
		uint32_t *id = idmap_slot(&causes->tally_by_blame, key);
		if (!*id) {
			vec_push(&causes->tallies, (struct tally){*blame});
			vec_extend_to(&causes->examples, causes->tallies.count);
			*id = causes->tallies.count;
		}
		if (is_same_blame(&causes->tallies.items[*id - 1].blame, blame))
			return *id;
	}
}

void example_keep(struct example *example, const struct stretch *stretch)
{
	uint32_t count = stretch->waiter_count;
	*example = (struct example){stretch->from_ns, stretch->to_ns - stretch->from_ns, stretch->blame, count};
	for (uint32_t i = 0; i < MIN(count, KEPT_WAITERS); i++) {
		bool is_late = count > KEPT_WAITERS && i >= KEPT_WAITERS / 2;
		const struct hop *hop = &stretch->waiters[is_late ? count - KEPT_WAITERS + i : i];
		example->waiters[i] = (struct waiter){hop->thread, hop->stack};
	}
}

void causes_absorb(struct causes *causes, const struct causes *other)
{
	VEC_FOR(added, &other->tallies) {
		uint32_t index = causes_find_tally(causes, &added->blame) - 1;
		struct tally *tally = &causes->tallies.items[index];
		tally->time_ns += added->time_ns;
		tally->count += added->count;
		if (added->longest_ns > tally->longest_ns) {
			tally->longest_ns = added->longest_ns;
			causes->examples.items[index] = other->examples.items[added - other->tallies.items];
		}
	}
}

void causes_join(struct causes *causes, const struct blame *blame, int64_t from_ns, int64_t to_ns)
{
	uint32_t index = causes_find_tally(causes, blame) - 1;
	struct tally *tally = &causes->tallies.items[index];
	tally->count--;
	if (to_ns - from_ns > tally->longest_ns) {
		causes->examples.items[index].from_ns = from_ns;
		causes->examples.items[index].length_ns = tally->longest_ns = to_ns - from_ns;
	}
}

static const char *text_or(const struct model *model, uint32_t id, const char *otherwise)
{
	return id ? model_known_text(model, id).text : otherwise;
}

void causes_add_name(const struct model *model, uint32_t thread, bool with_thread, struct buffer *out)
{
	uint32_t own = model_thread(model, thread)->name;
	uint32_t program = model_process(model, model_thread(model, thread)->process)->name;
	const char *program_text = text_or(model, program, "[unknown]"), *own_text = text_or(model, own, "");
	buffer_add_text(out, program_text);
	// The kernel cuts the name that a thread takes from its program.
	if (with_thread && strncmp(own_text, program_text, MAX(strlen(own_text), 15)) != 0 && *own_text)
		buffer_printf(out, "/%s", own_text);
}

struct merger {
	struct causes *causes;
	struct glance glance;
	struct buffer text;
	uint32_t *place_by_path;
	struct idmap cause_by_key, detail_by_key; // each is an index plus 1
};

static void merger_cleanup(struct merger *merger)
{
	glance_cleanup(&merger->glance);
	buffer_cleanup(&merger->text);
	free(merger->place_by_path);
	idmap_cleanup(&merger->cause_by_key);
	idmap_cleanup(&merger->detail_by_key);
}

// Empties the merger's text into the pool.
static uint32_t keep_text(struct merger *merger)
{
	const char *text = buffer_text(&merger->text);
	return strings_intern(&merger->causes->texts, text, EXCHANGE(merger->text.count, 0));
}

static uint32_t find_place(struct merger *merger, uint32_t stack)
{
	uint32_t path = merger->causes->model->stacks->all.items[stack].path, *place = &merger->place_by_path[path];
	if (!*place) {
		glance_add_place(&merger->glance, path, &merger->text);
		*place = keep_text(merger);
	}
	return *place;
}

static void describe_rival(const struct model *model, const struct blame *blame, struct buffer *out)
{
	if (blame->other == THREAD_IDLE) {
		buffer_add_text(out, "on its way to an idle CPU");
	} else if (blame->other) {
		buffer_add_text(out, "behind ");
		causes_add_name(model, blame->other, false, out);
	} else if (blame->outside) {
		buffer_add_text(out, "behind threads outside the recording");
	}
}

static uint32_t find_detail(struct merger *merger, const struct blame *blame)
{
	static const char *const beyond[CAUSE_KIND_COUNT] = {
	        [CAUSE_DISK] = "I/O of a thread outside the recording, such as the journal's",
	        [CAUSE_NETWORK] = "a local program outside the recording",
	        [CAUSE_OUTSIDE] = "woken by a thread outside the recording"};
	const struct model *model = merger->causes->model;
	struct buffer *text = &merger->text;
	if (blame->kind == CAUSE_RUNNING && blame->stack)
		return find_place(merger, blame->stack);
	if (blame->kind == CAUSE_INTERRUPT)
		return find_place(merger, blame->other);
	if (blame->kind == CAUSE_RUNNING) {
		buffer_add_text(text, "[no sample]");
	} else if (blame->kind == CAUSE_READY) {
		describe_rival(model, blame, text);
	} else if (blame->object) {
		const char *lead =
		        blame->kind == CAUSE_THROTTLED ? "by the CPU quota of" : text_or(model, blame->op, "");
		buffer_printf(text, "%s%s%s", lead, *lead ? " " : "", model_known_text(model, blame->object).text);
	}
	if (blame->outside && beyond[blame->kind])
		buffer_printf(text, "%s%s", text->count ? ", " : "", beyond[blame->kind]);
	return keep_text(merger);
}

static void add_detail(struct merger *merger, struct cause *cause, const struct tally *tally)
{
	uint32_t text = find_detail(merger, &tally->blame);
	if (!strings_get(&merger->causes->texts, text).length)
		return;
	uint32_t *index = idmap_slot(&merger->detail_by_key, idmap_pair(cause->id, text));
	if (!*index) {
		vec_push(&cause->details, (struct detail){strings_get(&merger->causes->texts, text).text});
		*index = cause->details.count;
	}
	cause->details.items[*index - 1].time_ns += tally->time_ns;
}

static void merge_tally(struct merger *merger, struct tally *tally, const struct example *example)
{
	struct causes *causes = merger->causes;
	const struct blame *blame = &tally->blame;
	const struct thread *thread = model_thread(causes->model, blame->thread);
	uint32_t place = find_place(merger, blame->kind == CAUSE_RUNNING ? 0 : blame->stack);
	uint32_t program = model_process(causes->model, thread->process)->name;
	uint32_t *index =
	        idmap_slot(&merger->cause_by_key,
	                   idmap_pair(program, (2 * place + blame->is_awaited) * CAUSE_KIND_COUNT + blame->kind));
	if (!*index) {
		vec_push(&causes->all, (struct cause){strings_get(&causes->texts, place).text, .longest = *example,
		                                      .id = causes->all.count});
		*index = causes->all.count;
	}
	struct cause *cause = &causes->all.items[*index - 1];
	if (example->length_ns > cause->longest.length_ns)
		cause->longest = *example;
	if (blame->stack && tally->time_ns > cause->stack_ns) {
		cause->stack = blame->stack;
		cause->stack_ns = tally->time_ns;
	}
	cause->time_ns += tally->time_ns;
	cause->count += tally->count;
	causes->by_kind_ns[blame->kind] += tally->time_ns;
	causes->elapsed_ns += tally->time_ns;
	if (!blame->is_awaited && blame->kind <= CAUSE_THROTTLED)
		*(blame->kind == CAUSE_RUNNING ? &causes->own_run_ns : &causes->own_ready_ns) += tally->time_ns;
	tally->cause = cause->id;
	add_detail(merger, cause, tally);
}

static int compare_causes(const void *left, const void *right)
{
	const struct cause *a = left, *b = right;
	return a->time_ns != b->time_ns ? COMPARE(b->time_ns, a->time_ns) : COMPARE(b->id, a->id);
}

static int compare_details(const void *left, const void *right)
{
	const struct detail *a = left, *b = right;
	return a->time_ns != b->time_ns ? COMPARE(b->time_ns, a->time_ns) : strcmp(a->text, b->text);
}

void causes_merge(struct causes *causes)
{
	SCOPED(merger) struct merger merger = {causes, glance_over(causes->model)};
	merger.place_by_path = mem_zarray(causes->model->stacks->paths.count, sizeof(*merger.place_by_path));
	for (size_t i = 0; i < causes->tallies.count; i++)
		merge_tally(&merger, &causes->tallies.items[i], &causes->examples.items[i]);
	vec_sort(&causes->all, compare_causes);
	SCOPED(mem) uint32_t *ranks = mem_zarray(causes->all.count, sizeof(*ranks));
	VEC_FOR(cause, &causes->all) {
		ranks[cause->id] = cause - causes->all.items;
		vec_sort(&cause->details, compare_details);
	}
	VEC_FOR(tally, &causes->tallies) {
		struct cause *cause = &causes->all.items[tally->cause = ranks[tally->cause]];
		const struct thread *own = model_thread(causes->model, tally->blame.thread);
		const struct thread *longest = model_thread(causes->model, cause->longest.blame.thread);
		cause->same_thread_ns += own->tid == longest->tid ? tally->time_ns : 0;
		cause->same_name_ns += own->name == longest->name ? tally->time_ns : 0;
	}
}

void causes_cleanup(struct causes *causes)
{
	VEC_FOR(cause, &causes->all)
		vec_free(&cause->details);
	vec_free(&causes->all);
	vec_free(&causes->tallies);
	vec_free(&causes->examples);
	idmap_cleanup(&causes->tally_by_blame);
	strings_cleanup(&causes->texts);
}

static struct value keep_unless_empty(struct result *result, const char *text)
{
	return *text ? result_keep(result, text, strlen(text)) : (struct value){0};
}

static void add_chain(struct glance *glance, const struct example *example, struct result *result)
{
	SCOPED(buffer) struct buffer text = {0};
	for (uint32_t i = 0; i < MIN(example->waiter_count, KEPT_WAITERS); i++) {
		if (i == KEPT_WAITERS / 2 && example->waiter_count > KEPT_WAITERS)
			buffer_printf(&text, "; %u more", example->waiter_count - KEPT_WAITERS);
		buffer_add_text(&text, i ? "; " : "");
		causes_add_name(glance->model, example->waiters[i].thread, true, &text);
		uint32_t path = glance->model->stacks->all.items[example->waiters[i].stack].path;
		buffer_add_text(&text, path ? " in " : "");
		glance_add_place(glance, path, &text);
	}
	result_add(result, keep_unless_empty(result, buffer_text(&text)));
}

static void add_row(const struct causes *causes, const struct cause *cause, struct glance *glance,
                    struct result *result)
{
	const struct model *model = causes->model;
	const struct blame *blame = &cause->longest.blame;
	const struct thread *thread = model_thread(model, blame->thread);
	const struct detail *detail = cause->details.count ? cause->details.items : &(struct detail){"", MISSING};
	uint32_t path = model->stacks->all.items[cause->stack].path;
	result_add(result, value_integer(cause->time_ns));
	result_add(result, cell_percent(cause->time_ns, causes->elapsed_ns));
	result_add(result, value_text(string_of(cause_kind_name(blame->kind))));
	result_add(result, value_text(model_text(model, model_process(model, thread->process)->name)));
	result_add(result, value_text(model_text(model, !cause_has_one_name(cause) ? 0 : thread->name)));
	result_add(result, value_integer(!cause_has_one_thread(cause) || thread->tid < 0 ? MISSING : thread->tid));
	result_add(result, keep_unless_empty(result, cause->place));
	result_add(result, keep_unless_empty(result, detail->text));
	result_add(result, value_integer(detail->time_ns));
	result_add(result, value_integer(cause->count));
	result_add(result, value_integer(cause->longest.length_ns));
	result_add(result, value_integer(cause->longest.from_ns));
	add_chain(glance, &cause->longest, result);
	result_add(result, value_of(model, TYPE_STACK, path ? (int64_t)path : MISSING));
}

struct result *causes_list(const struct causes *causes, size_t limit)
{
	static const struct result_column columns[] = {
	        {"duration_ns", TYPE_DURATION}, {"percent", TYPE_PERCENT},     {"kind", TYPE_TEXT},
	        {"process", TYPE_TEXT},         {"thread", TYPE_TEXT},         {"tid", TYPE_NUMBER},
	        {"place", TYPE_TEXT},           {"detail", TYPE_TEXT},         {"detail_ns", TYPE_DURATION},
	        {"count", TYPE_COUNT},          {"longest_ns", TYPE_DURATION}, {"longest_at_ns", TYPE_TIME},
	        {"waiters", TYPE_TEXT},         {"stack", TYPE_STACK}};
	struct result *result = result_create(causes->model);
	for (size_t i = 0; i < COUNT_OF(columns); i++)
		result_add_column(result, columns[i].name, columns[i].type);
	SCOPED(glance) struct glance glance = glance_over(causes->model);
	for (size_t i = 0; i < MIN(causes->all.count, limit); i++)
		add_row(causes, &causes->all.items[i], &glance, result);
	return result;
}
