#include "record/choice.h"

#include "base/suggest.h"
#include "control/settings_file.h"
#include "record/meters/perf_names.h"
#include "record/tracefs.h"

// The profiles that apply, which is the default one if nothing else was asked for.
struct profiles {
	const struct profile *items;
	size_t count;
};

static struct profiles profiles_of(const struct record_options *options)
{
	static struct profile fallback;
	if (options->profiles.count || options->sources.count)
		return (struct profiles){options->profiles.items, options->profiles.count};
	if (!fallback.name && !profile_load(DEFAULT_PROFILE, &fallback, &(struct error){0}))
		abort();
	return (struct profiles){&fallback, 1};
}

enum source_id choice_source(const char *word)
{
	enum source_id id = 0;
	for (; id < SOURCE_COUNT; id++) {
		const struct source *source = sources[id];
		size_t length = strlen(source->name);
		if (source->about && !strncmp(word, source->name, length) &&
		    (!word[length] || (source->argument && word[length] == ':')))
			break;
	}
	return id;
}

static source_bits bit_of(const char *word)
{
	enum source_id id = choice_source(word);
	return id < SOURCE_COUNT ? (source_bits)1 << id : 0;
}

static source_bits stack_bits_of(const char *word)
{
	return !strcmp(word, "all") ? ~(source_bits)0 : bit_of(word);
}

static source_bits typed_sources(const struct record_options *options)
{
	source_bits bits = 0;
	VEC_FOR(name, &options->sources)
		bits |= bit_of(*name);
	return bits;
}

static source_bits default_stacks(void)
{
	source_bits bits = 0;
	for (int id = 0; id < SOURCE_COUNT; id++)
		bits |= (source_bits)sources[id]->stacks_by_default << id;
	return bits;
}

static struct source_choice profile_choice(const struct profile *profile)
{
	struct source_choice choice = {.stacks = profile->stacks.count ? 0 : default_stacks()};
	VEC_FOR(word, &profile->sources)
		choice.sources |= bit_of(word->text);
	VEC_FOR(word, &profile->stacks)
		choice.stacks |= stack_bits_of(word->text);
	choice.stacks &= profile->light ? 0 : choice.sources;
	return choice;
}

struct source_choice choice_wanted(const struct record_options *options)
{
	struct source_choice choice = {typed_sources(options)};
	choice.stacks = choice.sources & default_stacks();
	struct profiles profiles = profiles_of(options);
	VEC_FOR(profile, &profiles) {
		struct source_choice more = profile_choice(profile);
		choice.sources |= more.sources;
		choice.stacks |= more.stacks;
	}
	if (options->stacks.count)
		choice.stacks = 0;
	VEC_FOR(name, &options->stacks)
		choice.stacks |= stack_bits_of(*name) & choice.sources;
	return choice;
}

void choice_list(source_bits bits, struct buffer *out)
{
	size_t before = out->count;
	for (int id = 0; id < SOURCE_COUNT; id++)
		if (bits >> id & 1 && sources[id]->about)
			buffer_printf(out, "%s%s", out->count > before ? "," : "", sources[id]->name);
	if (out->count == before)
		buffer_add_text(out, "none");
}

static bool fail_unknown_source(const char *word, bool for_stacks, struct error *err)
{
	const char *names[SOURCE_COUNT + 2] = {"all", "none"};
	size_t count = for_stacks ? 2 : 0;
	for (int id = 0; id < SOURCE_COUNT; id++)
		if (sources[id]->about)
			names[count++] = sources[id]->name;
	return fail_unknown(err, "source", word, names, count);
}

static bool fail_unknown_prefix(const char *word, struct error *err)
{
	const char *names[SOURCE_COUNT];
	size_t count = 0;
	for (int id = 0; id < SOURCE_COUNT; id++)
		if (sources[id]->argument)
			names[count++] = sources[id]->name;
	SCOPED(mem) char *prefix = mem_strdup(word);
	*strchr(prefix, ':') = 0;
	if (suggest_nearest(prefix, names, count))
		return fail_unknown(err, "source", prefix, names, count);
	return fail_usage(err, "unknown source '%.100s': for a tracepoint, write tracepoint:%.100s", word, word);
}

// What people are used to giving perf's -e, or meant for -p, is no slip of the keyboard.
static bool fail_not_a_source(const char *word, struct error *err)
{
	struct perf_choice event;
	if (perf_choice_parse(word, &event, &(struct error){0}))
		return fail_usage(err, "%s is a perf event: counters:%s counts it, and counters:%s/PERIOD takes stacks",
		                  event.name, event.name, event.name);
	for (const char *const *name = profile_names; *name; name++)
		if (!strcmp(word, *name))
			return fail_usage(err, "%s is a profile, not a source: give it as -p %s", word, word);
	return strchr(word, ':') ? fail_unknown_prefix(word, err) : fail_unknown_source(word, false, err);
}

static bool check_source_word(const char *word, struct error *err)
{
	enum source_id id = choice_source(word);
	if (id == SOURCE_COUNT)
		return fail_not_a_source(word, err);
	const struct source *source = sources[id];
	// An argument that is shown in brackets may be left out.
	if (source->argument && source->argument[0] != '[' && strlen(word) <= strlen(source->name) + 1)
		return fail_usage(err, "%s is written %s:%s", source->name, source->name, source->argument);
	return !source->check_word || source->check_word(word, err);
}

static bool check_stack_word(const char *word, size_t word_count, source_bits recorded, const char *remedy,
                             struct error *err)
{
	if (!strcmp(word, "none"))
		return word_count == 1 ||
		       fail_usage(err, "the stacks are 'none' and something else: give one or the other");
	if (!stack_bits_of(word))
		return fail_unknown_source(word, true, err);
	return stack_bits_of(word) & recorded ||
	       fail_usage(err, "stacks are asked for '%.100s', which is not recorded: add it to %s", word, remedy);
}

static bool check_profile(const struct profile *profile, struct error *err)
{
	VEC_FOR(word, &profile->sources)
		if (!check_source_word(word->text, err))
			return fail_at_line(err, profile->name, word->line);
	source_bits recorded = profile_choice(profile).sources;
	VEC_FOR(word, &profile->stacks)
		if (!check_stack_word(word->text, profile->stacks.count, recorded, "sources", err))
			return fail_at_line(err, profile->name, word->line);
	return true;
}

bool choice_check(const struct record_options *options, struct error *err)
{
	VEC_FOR(profile, &options->profiles)
		if (!check_profile(profile, err))
			return false;
	VEC_FOR(name, &options->sources)
		if (!check_source_word(*name, err))
			return false;
	source_bits recorded = choice_wanted(options).sources;
	VEC_FOR(name, &options->stacks)
		if (!check_stack_word(*name, options->stacks.count, recorded, "-e", err))
			return false;
	return true;
}

// `tracefs` is opened when it is first needed.
static bool check_here(const char *word, const struct kernel_features *kernel, struct tracefs *tracefs,
                       struct error *err)
{
	enum source_id id = choice_source(word);
	if (!source_check(sources[id], kernel, err))
		return false;
	return id != SOURCE_tracepoint ||
	       ((tracefs->fd || tracefs_open(tracefs, err)) && tracefs_check(tracefs, word, err));
}

bool choice_check_here(const char *word, const struct kernel_features *kernel, struct error *err)
{
	SCOPED(tracefs) struct tracefs tracefs = {0};
	return check_here(word, kernel, &tracefs, err);
}

static bool is_listed(struct buffer *list, const char *word)
{
	size_t length = strlen(word);
	for (const char *start = buffer_text(list), *at = start; (at = strstr(at, word)); at++)
		if ((at == start || at[-1] == ',') && (!at[length] || at[length] == ','))
			return true;
	return false;
}

static source_bits available_to_profiles(const struct record_options *options, const struct kernel_features *kernel,
                                         struct buffer *left_out)
{
	SCOPED(tracefs) struct tracefs tracefs = {0};
	struct profiles profiles = profiles_of(options);
	struct error why;
	source_bits bits = 0;
	VEC_FOR(profile, &profiles) {
		VEC_FOR(word, &profile->sources) {
			if (check_here(word->text, kernel, &tracefs, &why))
				bits |= bit_of(word->text);
			else if (!is_listed(left_out, word->text))
				buffer_printf(left_out, "%s%s", left_out->count ? "," : "", word->text);
		}
	}
	return bits;
}

bool choice_make(const struct record_options *options, const struct kernel_features *kernel,
                 struct source_choice *choice_out, struct buffer *left_out, struct error *err)
{
	source_bits named = typed_sources(options) | SOURCE_BIT(tasks);
	struct source_choice choice = {named | available_to_profiles(options, kernel, left_out)};
	// A source needs only earlier ones.
	for (int id = SOURCE_COUNT; id--;) {
		if (named >> id & 1 && !source_check(sources[id], kernel, err))
			return fail_while(err, "%s cannot be recorded here", sources[id]->name);
		if (choice.sources >> id & 1)
			choice.sources |= sources[id]->needs;
	}
	if (choice.sources == SOURCE_BIT(tasks) && !options->sources.count && left_out->count)
		return fail(err, "this machine has none of the profile's sources: 'wholetrace profiles NAME' says why");
	choice.stacks = choice_wanted(options).stacks & choice.sources;
	*choice_out = choice;
	return true;
}
