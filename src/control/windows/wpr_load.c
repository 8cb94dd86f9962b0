// The names that wpr takes for profiles.
#include "base/suggest.h"
#include "control/windows/built_ins.h"
#include "control/windows/flags.h"
#include "control/windows/wprp.h"

void wpr_loaded_cleanup(struct wpr_loaded *loaded)
{
	profile_cleanup(&loaded->profile);
	free(loaded->id);
	VEC_FOR(pid, &loaded->heap_pids)
		free(pid->text);
	vec_free(&loaded->heap_pids);
}

static bool cut_suffix(char *name, const char *suffix)
{
	char *last = strrchr(name, '.');
	bool found = last && !strcasecmp(last, suffix);
	if (found)
		*last = '\0';
	return found;
}

struct wprp_choice wprp_split(char *typed)
{
	struct wprp_choice choice = {.detail = cut_suffix(typed, ".light")     ? DETAIL_LIGHT
	                                       : cut_suffix(typed, ".verbose") ? DETAIL_VERBOSE
	                                                                       : DETAIL_ANY};
	char *mark = strrchr(typed, '!');
	if (mark && !strchr(mark, '/') && access(typed, F_OK)) {
		*mark = '\0';
		choice.name = mark[1] ? mark + 1 : NULL;
	}
	return choice;
}

static void load_built_in(const struct wpr_profile *built_in, struct wprp_choice choice, struct wpr_loaded *loaded)
{
	bool light = choice.detail == DETAIL_LIGHT;
	loaded->id =
	        mem_printf("%s.%s.%s", built_in->name, light ? "Light" : "Verbose", choice.to_file ? "File" : "Memory");
	loaded->profile = (struct profile){mem_strdup(built_in->name), mem_strdup(built_in->about)};
	wpr_profile_add(built_in, light, &loaded->profile);
	flags_finish(&loaded->profile);
}

static bool fail_unknown_name(const char *name, struct error *err)
{
	SCOPED(vec) VEC(const char *) names = {0};
	for (const struct wpr_profile *known = wpr_profiles; known->name; known++)
		vec_push(&names, known->name);
	const char *nearest = suggest_nearest(name, names.items, names.count);
	return nearest ? fail_usage(err, "unknown profile '%.100s': did you mean '%s'?", name, nearest)
	               : fail_usage(err, "unknown profile '%.100s': 'wpr -profiles' lists them", name);
}

bool wpr_load(const char *typed, bool to_file, struct wpr_loaded *loaded, struct error *err)
{
	SCOPED(mem) char *name = mem_strdup(typed);
	struct wprp_choice choice = wprp_split(name);
	choice.to_file = to_file;
	bool is_plain = !choice.name && !strpbrk(name, "./");
	if (is_plain && wpr_profile_find(name)) {
		load_built_in(wpr_profile_find(name), choice, loaded);
		return true;
	}
	if (profile_load_for(typed, to_file, loaded, err))
		return true;
	return is_plain && access(name, F_OK) && fail_unknown_name(name, err);
}
