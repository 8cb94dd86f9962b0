#include "query/matcher.h"

#include "base/parse.h"
#include "query/pivot.h"

// The program that the recorded command started with.
static struct string command_name(struct model *model)
{
	SCOPED(result) struct result *pids = NULL;
	struct pivot pivot = {{"stats", .where = "name = 'command_pid'"}, .show = "value"};
	if (!pivot_run(model, &pivot, &pids, &(struct error){0}) || !pids->row_count)
		return (struct string){0};
	VEC_FOR(process, &model->processes)
		if (process->origin == ORIGIN_EXEC && process->pid == result_get(pids, 0, 0).integer)
			return model_text(model, process->name);
	return (struct string){0};
}

static bool has_program(const struct model *model, struct string name)
{
	uint32_t id = strings_find(&model->strings, name.text, name.length);
	VEC_FOR(process, &model->processes)
		if (id && process->name == id)
			return true;
	return false;
}

void matcher_init(struct matcher *matcher, struct model *before, struct model *after)
{
	*matcher = (struct matcher){{before, after}};
	vec_push(&matcher->paths, (struct matched_path){0});
	struct string old = command_name(before), new = command_name(after);
	// Where a trace has both names, they are two programs: a wrapper and what it ran, say.
	if (old.text && new.text && !has_program(before, new) && !has_program(after, old)) {
		matcher->commands[BEFORE] = old;
		matcher->commands[AFTER] = new;
	}
}

void matcher_cleanup(struct matcher *matcher)
{
	strings_cleanup(&matcher->names);
	vec_free(&matcher->paths);
	pairmap_cleanup(&matcher->path_by_step);
	for (enum side side = BEFORE; side < SIDES; side++) {
		vec_free(&matcher->known_paths[side]);
		vec_free(&matcher->known_functions[side]);
	}
	vec_free(&matcher->chain);
	buffer_cleanup(&matcher->scratch);
}

static struct string renamed(const struct matcher *matcher, enum side side, struct string text)
{
	struct string old = matcher->commands[BEFORE];
	bool is_old =
	        side == BEFORE && old.text && text.length == old.length && !memcmp(text.text, old.text, old.length);
	return is_old ? matcher->commands[AFTER] : text;
}

uint32_t matcher_name(struct matcher *matcher, enum side side, struct string text)
{
	if (!text.text)
		return 0;
	text = renamed(matcher, side, text);
	return strings_intern(&matcher->names, text.text, text.length);
}

// As in "parse.isra.0", "parse.cold" and "parse() [clone .constprop.0]".
static size_t length_without_suffix(struct string function)
{
	static const char *const suffixes[] = {" [clone .", ".isra.", ".constprop.", ".part.", ".lto_priv.", ".llvm."};
	size_t length = function.length;
	for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
		const char *found = memmem(function.text, length, suffixes[i], strlen(suffixes[i]));
		length = found && found > function.text ? (size_t)(found - function.text) : length;
	}
	size_t cold = strlen(".cold");
	return length > cold && !memcmp(function.text + length - cold, ".cold", cold) ? length - cold : length;
}

uint32_t matcher_function(struct matcher *matcher, enum side side, struct string function)
{
	if (!function.text)
		return 0;
	const char *address = strrchr(function.text, '+');
	if (!address || !starts_with(address, "+0x"))
		return strings_intern(&matcher->names, function.text, length_without_suffix(function));
	struct string module = renamed(matcher, side, (struct string){function.text, address - function.text});
	matcher->scratch.count = 0;
	buffer_add(&matcher->scratch, module.text, module.length);
	buffer_add_text(&matcher->scratch, "+?");
	return strings_intern(&matcher->names, matcher->scratch.items, matcher->scratch.count);
}

// The path one step below another.
static uint32_t matcher_step(struct matcher *matcher, uint32_t parent, uint32_t name)
{
	uint32_t *id = pairmap_slot(&matcher->path_by_step, parent, name);
	if (!*id) {
		*id = matcher->paths.count;
		vec_push(&matcher->paths, (struct matched_path){parent, name});
	}
	return *id;
}

static struct matched_path match_call(struct matcher *matcher, enum side side, uint32_t id)
{
	const struct model *model = matcher->models[side];
	const struct function *function = &model->stacks->functions.items[id];
	vec_extend_to(&matcher->known_functions[side], model->stacks->functions.count);
	struct matched_path *known = &matcher->known_functions[side].items[id];
	if (!known->name) {
		known->name = matcher_function(matcher, side, model_text(model, function->name));
		known->module = matcher_name(matcher, side, model_text(model, function->module));
	}
	return *known;
}

uint32_t matcher_path(struct matcher *matcher, enum side side, uint32_t path)
{
	const struct model *model = matcher->models[side];
	const struct path *paths = model->stacks->paths.items;
	vec_extend_to(&matcher->known_paths[side], model->stacks->paths.count);
	uint32_t *known = matcher->known_paths[side].items;
	for (matcher->chain.count = 0; path && !known[path]; path = paths[path].parent)
		vec_push(&matcher->chain, path);
	uint32_t matched = known[path];
	while (matcher->chain.count) {
		path = matcher->chain.items[--matcher->chain.count];
		struct matched_path call = match_call(matcher, side, paths[path].function);
		matched = known[path] = matcher_step(matcher, matched, call.name);
		matcher->paths.items[matched].module = call.module;
	}
	return matched;
}

void matcher_format(struct matcher *matcher, uint32_t path, struct buffer *out)
{
	for (matcher->chain.count = 0; path; path = matcher->paths.items[path].parent)
		vec_push(&matcher->chain, path);
	while (matcher->chain.count) {
		struct matched_path step = matcher->paths.items[matcher->chain.items[--matcher->chain.count]];
		function_add_label(out, strings_get(&matcher->names, step.module).text,
		                   strings_get(&matcher->names, step.name).text);
		buffer_add(out, ";", matcher->chain.count > 0);
	}
}
