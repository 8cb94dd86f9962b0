#include "record/choice.h"

#include "base/suggest.h"

static bool is_name_of(const char *typed, const struct source *source)
{
	size_t length = strlen(source->name);
	return source->about && !strncmp(typed, source->name, length) &&
	       (!typed[length] || (source->argument && typed[length] == ':'));
}

static bool has_word(const struct name_list *list, const char *word)
{
	VEC_FOR(listed, list)
		if (!strcmp(*listed, word))
			return true;
	return false;
}

static uint32_t listed_sources(const struct name_list *list)
{
	uint32_t bits = 0;
	VEC_FOR(name, list)
		for (int id = 0; id < SOURCE_COUNT; id++)
			bits |= (uint32_t)is_name_of(*name, sources[id]) << id;
	return bits;
}

static uint32_t wanted_sources(const struct record_options *options)
{
	uint32_t bits = listed_sources(&options->sources);
	for (int id = 0; !options->sources.count && id < SOURCE_COUNT; id++)
		bits |= (uint32_t)sources[id]->by_default << id;
	return bits;
}

static uint32_t wanted_stacks(const struct record_options *options)
{
	uint32_t bits = has_word(&options->stacks, "all") ? UINT32_MAX : listed_sources(&options->stacks);
	for (int id = 0; !options->stacks.count && id < SOURCE_COUNT; id++)
		bits |= (uint32_t)sources[id]->stacks_by_default << id;
	return bits;
}

static bool check_names(const struct name_list *list, bool for_stacks, struct error *err)
{
	const char *names[SOURCE_COUNT + 2] = {"all", "none"};
	size_t count = for_stacks ? 2 : 0;
	for (int id = 0; id < SOURCE_COUNT; id++)
		if (sources[id]->about)
			names[count++] = sources[id]->name;
	VEC_FOR(name, list) {
		struct name_list one = {name, 1};
		if (!listed_sources(&one) && !(for_stacks && (has_word(&one, "all") || has_word(&one, "none"))))
			return fail_unknown(err, "source", *name, names, count);
	}
	return true;
}

bool choice_check(const struct record_options *options, struct error *err)
{
	if (!check_names(&options->sources, false, err) || !check_names(&options->stacks, true, err))
		return false;
	if (has_word(&options->stacks, "none") && options->stacks.count > 1)
		return fail_usage(err, "--stacks has 'none' and something else: give one or the other");
	uint32_t stray = listed_sources(&options->stacks) & ~wanted_sources(options);
	return !stray || fail_usage(err, "--stacks names '%s', which is not recorded: add it to -e",
	                            sources[__builtin_ctz(stray)]->name);
}

bool choice_make(const struct record_options *options, const struct kernel_features *kernel,
                 struct source_choice *choice_out, struct error *err)
{
	uint32_t named = listed_sources(&options->sources) | SOURCE_BIT(tasks),
	         wanted = wanted_sources(options) | named;
	struct source_choice choice = {0};
	// A source needs only earlier ones.
	for (int id = SOURCE_COUNT; id--;) {
		if (!(wanted >> id & 1))
			continue;
		if (source_check(sources[id], kernel, err)) {
			choice.sources |= 1U << id;
			wanted |= sources[id]->needs;
		} else if (named >> id & 1) {
			return fail_while(err, "%s cannot be recorded here", sources[id]->name);
		} else {
			choice.unavailable |= 1U << id;
		}
	}
	choice.stacks = wanted_stacks(options) & choice.sources;
	*choice_out = choice;
	return true;
}
