#include "report/path_flame.h"

#include "report/causes.h"

enum {
	// Any more waiters stand as one box. Chains that differ only there would each need nodes of their own.
	MOST_WAITERS = 6,
	WAIT_FUNCTIONS = 6,
	MOST_NODES = 4 << 20 // from here on, new chains get no stacks of waiters
};

#define IS_NAME 0x80000000U // a label is a function, or this plus an id in `names`

struct flame_node {
	uint32_t parent, label;
	int64_t time_ns;
};

void path_flame_init(struct path_flame *flame, const struct model *model)
{
	*flame = (struct path_flame){glance_over(model)};
	vec_push(&flame->nodes, (struct flame_node){0, IS_NAME + strings_intern(&flame->names, "all", 3)});
}

static uint32_t find_child(struct path_flame *flame, uint32_t parent, uint32_t label)
{
	uint32_t *child = idmap_slot(&flame->child_by_label, idmap_pair(parent, label));
	if (!*child) {
		*child = flame->nodes.count;
		vec_push(&flame->nodes, (struct flame_node){parent, label});
	}
	return *child;
}

static uint32_t find_named(struct path_flame *flame, uint32_t parent, const char *name)
{
	return find_child(flame, parent, IS_NAME + strings_intern(&flame->names, name, strlen(name)));
}

static uint32_t find_thread(struct path_flame *flame, uint32_t parent, uint32_t thread)
{
	uint32_t *child = idmap_slot(&flame->child_by_thread, idmap_pair(parent, thread));
	if (!*child) {
		SCOPED(buffer) struct buffer name = {0};
		buffer_add_text(&name, parent ? "waits for " : "");
		causes_add_name(flame->glance.model, thread, true, &name);
		*child = find_named(flame, parent, buffer_text(&name));
	}
	return *child;
}

struct functions {
	uint32_t *items; // the innermost first
	size_t count, capacity;
};

// Stacks stand on each other here, so a wait has only the call that the program made and its nearest callers with
// names. A kernel thread's has the outermost functions, which say what it is doing.
static void choose_of_wait(struct glance *glance, struct functions *functions)
{
	const struct model *model = glance->model;
	uint32_t *all = functions->items;
	size_t first = 0, count = 0;
	while (first < functions->count && glance_owner(glance, all[first]) != OWNER_PROGRAM)
		first++;
	if (first == functions->count) {
		functions->count = MIN(first, WAIT_FUNCTIONS);
		memmove(all, all + first - functions->count, functions->count * sizeof(*all));
		return;
	}
	if (first && glance_owner(glance, all[first - 1]) == OWNER_RUNTIME)
		all[count++] = all[first - 1];
	for (size_t i = first; i < functions->count && count < WAIT_FUNCTIONS; i++) {
		const char *name = model_text(model, model->stacks->functions.items[all[i]].name).text;
		if (glance_owner(glance, all[i]) == OWNER_PROGRAM && name && !strstr(name, "+0x") &&
		    strcmp(name, "_start") != 0)
			all[count++] = all[i];
	}
	functions->count = count;
}

static uint32_t find_stack(struct path_flame *flame, uint32_t parent, uint32_t stack, bool waits)
{
	const struct stacks *stacks = flame->glance.model->stacks;
	uint32_t *end = idmap_slot(&flame->end_by_stack, idmap_pair(parent, 2 * stack + waits));
	if (*end)
		return *end;
	SCOPED(vec) struct functions functions = {0};
	for (uint32_t path = stacks->all.items[stack].path; path; path = stacks->paths.items[path].parent)
		vec_push(&functions, stacks->paths.items[path].function);
	if (waits && functions.count)
		choose_of_wait(&flame->glance, &functions);
	while (functions.count)
		parent = find_child(flame, parent, functions.items[--functions.count]);
	return *end = parent;
}

static uint32_t find_waiters(struct path_flame *flame, const struct stretch *stretch)
{
	uint32_t node = 0, count = MIN(stretch->waiter_count, MOST_WAITERS), shown = 0;
	for (struct hop *hop = stretch->waiters; shown < count; hop++, shown++) {
		if (!hop->note && shown && flame->nodes.count > MOST_NODES)
			break;
		if (!hop->note)
			hop->note = find_stack(flame, find_thread(flame, node, hop->thread), hop->stack, true);
		node = hop->note;
	}
	return shown < stretch->waiter_count ? find_named(flame, node, "waits for more threads") : node;
}

static uint32_t find_end(struct path_flame *flame, uint32_t parent, const struct blame *blame)
{
	const struct model *model = flame->glance.model;
	uint32_t rival = blame->kind == CAUSE_READY ? model_thread(model, blame->other)->process : 0;
	uint32_t object = rival ? model_process(model, rival)->name : blame->object;
	uint32_t *child =
	        idmap_slot(&flame->child_by_blame, idmap_pair(parent, object * CAUSE_KIND_COUNT + blame->kind));
	if (!*child) {
		SCOPED(mem)
		char *name = mem_printf("%s%s%s", cause_kind_name(blame->kind),
		                        !object ? ""
		                        : rival ? ", behind "
		                                : ": ",
		                        object ? model_known_text(model, object).text : "");
		*child = find_named(flame, parent, name);
	}
	return *child;
}

void path_flame_note(struct path_flame *flame, const struct stretch *stretch)
{
	const struct blame *blame = &stretch->blame;
	uint32_t node = find_thread(flame, find_waiters(flame, stretch), blame->thread);
	if (blame->stack && flame->nodes.count < 2 * MOST_NODES)
		node = find_stack(flame, node, blame->stack, blame->kind != CAUSE_RUNNING);
	if (blame->kind != CAUSE_RUNNING || !blame->stack)
		node = find_end(flame, node, blame);
	flame->nodes.items[node].time_ns += stretch->to_ns - stretch->from_ns;
}

static struct flame_box make_box(struct path_flame *flame, const struct flame_node *node, uint32_t depth)
{
	const struct model *model = flame->glance.model;
	if (node->label >= IS_NAME)
		return (struct flame_box){strings_get(&flame->names, node->label - IS_NAME), {0}, node->time_ns, depth};
	const struct function *function = &model->stacks->functions.items[node->label];
	return (struct flame_box){model_text(model, function->name ? function->name : function->label),
	                          model_text(model, function->module), node->time_ns, depth,
	                          glance_owner(&flame->glance, node->label) == OWNER_KERNEL ? FLAME_KERNEL
	                                                                                    : FLAME_USER};
}

struct kept {
	uint32_t id, parent, depth;
	int64_t time_ns;
};

static int compare_kept(const void *left, const void *right)
{
	const struct kept *a = left, *b = right;
	if (a->parent != b->parent)
		return COMPARE(a->parent, b->parent);
	return a->time_ns != b->time_ns ? COMPARE(a->time_ns, b->time_ns) : COMPARE(a->id, b->id);
}

static void free_nodes(struct path_flame *flame)
{
	vec_free(&flame->nodes);
	idmap_cleanup(&flame->child_by_label);
	idmap_cleanup(&flame->end_by_stack);
	idmap_cleanup(&flame->child_by_thread);
	idmap_cleanup(&flame->child_by_blame);
}

void path_flame_finish(struct path_flame *flame, int64_t finest)
{
	struct flame_node *nodes = flame->nodes.items;
	for (size_t id = flame->nodes.count - 1; id; id--)
		nodes[nodes[id].parent].time_ns += nodes[id].time_ns;
	SCOPED(vec) VEC(struct kept) kept = {0}, pending = {0};
	for (uint32_t id = 1; id < flame->nodes.count; id++)
		if (nodes[id].time_ns > nodes[0].time_ns / finest)
			vec_push(&kept, (struct kept){id, nodes[id].parent, 0, nodes[id].time_ns});
	vec_sort(&kept, compare_kept);
	// Each node's children go on the list lightest first, and so come off it heaviest first.
	vec_push(&pending, (struct kept){0});
	while (pending.count) {
		struct kept next = pending.items[--pending.count];
		vec_push(&flame->boxes, make_box(flame, &nodes[next.id], next.depth));
		for (size_t at = COUNT_BEFORE(kept.count, i, kept.items[i].parent < next.id);
		     at < kept.count && kept.items[at].parent == next.id; at++)
			vec_push(&pending, (struct kept){kept.items[at].id, .depth = next.depth + 1});
	}
	free_nodes(flame);
}

void path_flame_cleanup(struct path_flame *flame)
{
	glance_cleanup(&flame->glance);
	free_nodes(flame);
	strings_cleanup(&flame->names);
	vec_free(&flame->boxes);
}
