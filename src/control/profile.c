#include "control/profile.h"

#include "base/embed.h"
#include "base/suggest.h"
#include "control/options.h"
#include "control/settings_file.h"
#include "control/windows/wprp.h"

// clang-format off
#define PROFILES(P) \
	P(general) P(cpu) P(waits) P(disk) P(files) P(network) P(memory) P(power) P(gpu) P(audio) P(video)
// clang-format on

#define DECLARE(name) EMBED(name##_profile, PROFILES_DIR "/" #name ".ini");
PROFILES(DECLARE)

#define LIST(name) name##_profile,
static const char *const built_in_texts[] = {PROFILES(LIST)};

#define SPELL(name) #name,
const char *const profile_names[] = {PROFILES(SPELL) NULL};

static void add_words(struct profile_words *words, const struct name_list *names, int line)
{
	VEC_FOR(name, names)
		vec_push(words, (struct profile_word){MOVE(*name), line});
}

static bool set_once(int64_t *value, int64_t given, const char *name, struct error *err)
{
	return !given || !EXCHANGE(*value, given) || fail(err, "%s is set twice", name);
}

static bool take_setting(void *context, const struct setting *setting, struct error *err)
{
	static const char *const names[] = {"about", "sources", "stacks", "frequency", "buffer"};
	struct profile *profile = context;
	if (!setting->name)
		return !strcmp(setting->section, "profile") ||
		       fail(err, "a profile has no [%s]: its only heading is [profile], which can be left out",
		            setting->section);
	size_t index = 0;
	while (index < COUNT_OF(names) && strcmp(setting->name, names[index]) != 0)
		index++;
	if (index == COUNT_OF(names))
		return fail_unknown(err, "setting", setting->name, names, COUNT_OF(names));
	if (!strcmp(setting->name, "about")) {
		free(EXCHANGE(profile->about, mem_strdup(setting->value)));
		return true;
	}
	SCOPED(record_options) struct record_options given = {0};
	if (!record_options_set(&given, setting->name, setting->value, err))
		return false;
	add_words(&profile->sources, &given.sources, setting->line);
	add_words(&profile->stacks, &given.stacks, setting->line);
	return set_once(&profile->sample_hz, given.sample_hz, setting->name, err) &&
	       set_once(&profile->buffer_bytes, given.buffer_bytes, setting->name, err);
}

static bool check_whole(const struct profile *profile, struct error *err)
{
	if (profile->sources.count)
		return true;
	fail(err, "the profile records nothing: add a line such as 'sources = samples, switches'");
	return fail_at_line(err, profile->name, 1);
}

bool profile_parse(const char *name, const char *text, size_t size, struct profile *profile, struct error *err)
{
	profile->name = mem_strdup(name);
	return settings_parse(name, text, size, take_setting, profile, err) && check_whole(profile, err);
}

static bool fail_missing(const char *name, struct error *err)
{
	if (*name && !name[strspn(name, "0123456789,")])
		return fail_usage(err, "-p names a profile: to record a running process, write --pid %.100s", name);
	if (strchr(name, ','))
		return fail_usage(err, "there is no profile '%.100s': give each profile a -p of its own", name);
	err->usage = true;
	return !strpbrk(name, "./") && fail_unknown(err, "profile", name, profile_names, COUNT_OF(built_in_texts));
}

static bool is_named_wprp(const char *path, struct wprp_choice choice)
{
	const char *extension = strrchr(path, '.');
	return choice.name || (extension && !strcasecmp(extension, ".wprp"));
}

static bool load_text(const char *name, const char *text, size_t size, struct wprp_choice choice,
                      struct wpr_loaded *loaded, struct error *err)
{
	loaded->profile.light = choice.detail == DETAIL_LIGHT;
	loaded->id = mem_printf("%s%s", name, loaded->profile.light ? ".light" : "");
	return profile_parse(name, text, size, &loaded->profile, err);
}

bool profile_load_for(const char *typed, bool to_file, struct wpr_loaded *loaded, struct error *err)
{
	SCOPED(mem) char *name = mem_strdup(typed);
	struct wprp_choice choice = wprp_split(name);
	choice.to_file = to_file;
	for (size_t i = 0; !choice.name && i < COUNT_OF(built_in_texts); i++)
		if (!strcasecmp(name, profile_names[i]))
			return load_text(profile_names[i], built_in_texts[i], strlen(built_in_texts[i]), choice, loaded,
			                 err);
	SCOPED(buffer) struct buffer bytes = {0};
	bool is_wprp = is_named_wprp(name, choice);
	if (!settings_read_bytes(name, is_wprp ? XML_MOST_BYTES : SETTINGS_MOST_BYTES, &bytes, err))
		return err->os_code == ENOENT && fail_missing(name, err);
	if (!is_wprp && !wprp_is_xml(bytes.items, bytes.count))
		return load_text(name, buffer_text(&bytes), bytes.count, choice, loaded, err);
	SCOPED(wprp_file) struct wprp_file file = {0};
	return wprp_parse(name, bytes.items, bytes.count, &file, err) && wprp_translate(&file, choice, loaded, err);
}

bool profile_load(const char *typed, struct profile *profile, struct error *err)
{
	SCOPED(wpr_loaded) struct wpr_loaded loaded = {0};
	bool done = profile_load_for(typed, false, &loaded, err);
	if (loaded.heap_pids.count)
		profile_words_add(&loaded.profile.unsupported, "HeapProcessIds (give --pid)", 0);
	*profile = EXCHANGE(loaded.profile, (struct profile){0});
	return done;
}

void profile_words_add(struct profile_words *words, const char *text, int line)
{
	VEC_FOR(word, words)
		if (!strcasecmp(word->text, text))
			return;
	vec_push(words, (struct profile_word){mem_strdup(text), line});
}

void profile_words_list(const struct profile_words *words, struct buffer *out)
{
	VEC_FOR(word, words)
		buffer_printf(out, "%s%s", word > words->items ? ", " : "", word->text);
}

static void words_cleanup(struct profile_words *words)
{
	VEC_FOR(word, words)
		free(word->text);
	vec_free(words);
}

void profile_cleanup(struct profile *profile)
{
	free(profile->name);
	free(profile->about);
	words_cleanup(&profile->sources);
	words_cleanup(&profile->stacks);
	words_cleanup(&profile->unsupported);
}
