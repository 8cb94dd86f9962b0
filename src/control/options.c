#include "control/options.h"

#include <ctype.h>
#include <limits.h>

#include "base/parse.h"
#include "base/units.h"

#define SEPARATORS ", \t\r\n\"'"

// Nothing between parentheses ends a word.
static size_t word_length(const char *text)
{
	size_t length = 0;
	for (int depth = 0; text[length] && (depth > 0 || !strchr(SEPARATORS, text[length])); length++)
		depth += (text[length] == '(') - (text[length] == ')');
	return length;
}

// The sources whose arguments name things in programs.
static bool keeps_case(const char *word)
{
	static const char *const prefixes[] = {"function:", "usdt:", "variable:", "provider:", "heap:"};
	return starts_with_one_of(word, prefixes, COUNT_OF(prefixes));
}

static bool add_names(struct name_list *list, const char *text, struct error *err)
{
	size_t before = list->count;
	for (size_t length; *(text += strspn(text, SEPARATORS)); text += length) {
		length = word_length(text);
		char *word = mem_printf("%.*s", (int)length, text);
		for (char *at = word; *at && (*at != ':' || !keeps_case(word)); at++)
			*at = (char)tolower((unsigned char)*at);
		vec_push(list, word);
	}
	return list->count > before || fail_usage(err, "the list is empty");
}

void name_list_cleanup(struct name_list *list)
{
	VEC_FOR(name, list)
		free(*name);
	vec_free(list);
}

static bool add_pids(struct record_options *options, const char *text, struct error *err)
{
	SCOPED(name_list) struct name_list words = {0};
	if (!add_names(&words, text, err))
		return false;
	VEC_FOR(word, &words) {
		int64_t pid;
		if (!parse_whole(*word, 1, INT_MAX, &pid))
			return fail_usage(err, "'%.100s' is not a process id: pidof or pgrep finds one by name", *word);
		vec_push(&options->pids, (pid_t)pid);
	}
	return true;
}

static bool set_frequency(struct record_options *options, const char *text, struct error *err)
{
	options->sample_hz_given = true;
	if (!parse_frequency(text, &options->sample_hz, err))
		return false;
	return (options->sample_hz >= 1 && options->sample_hz <= MOST_SAMPLE_HZ) ||
	       fail_usage(err, "it must be from 1 to %d Hz", MOST_SAMPLE_HZ);
}

static bool set_buffer(struct record_options *options, const char *text, struct error *err)
{
	int64_t bytes;
	options->buffer_given = true;
	if (!parse_size(text, &bytes, err))
		return false;
	if (bytes < LEAST_BUFFER_BYTES || bytes > MOST_BUFFER_BYTES)
		return fail_usage(err, "it must be from %dK to %dM", LEAST_BUFFER_BYTES >> 10, MOST_BUFFER_BYTES >> 20);
	for (options->buffer_bytes = LEAST_BUFFER_BYTES; options->buffer_bytes < bytes;)
		options->buffer_bytes *= 2;
	return true;
}

static bool set_limit(int64_t *bytes_out, const char *text, struct error *err)
{
	return parse_size(text, bytes_out, err) &&
	       (*bytes_out >= LEAST_LIMIT_BYTES || fail_usage(err, "it must be at least 1M"));
}

static bool set_file_mode(struct record_options *options, const char *text, struct error *err)
{
	static const char *const names[] = {
	        [FILE_STOP] = "stop", [FILE_CIRCULAR] = "circular", [FILE_ROTATE] = "rotate"};
	for (options->file_mode = 0; options->file_mode < COUNT_OF(names); options->file_mode++)
		if (!strcasecmp(text, names[options->file_mode]))
			return true;
	return fail_usage(err, "it must be stop, circular or rotate");
}

static bool set_keep(struct record_options *options, const char *text, struct error *err)
{
	return parse_whole(text, 2, INT64_MAX, &options->keep_files) ||
	       fail_usage(err, "it must be a number of files, 2 or more");
}

static bool add_profile(struct record_options *options, const char *typed, struct error *err)
{
	vec_push(&options->profiles, (struct profile){0});
	struct profile *profile = &options->profiles.items[options->profiles.count - 1];
	if (!profile_load(typed, profile, err))
		return false;
	if (!options->sample_hz_given)
		options->sample_hz = MAX(options->sample_hz, profile->sample_hz);
	if (!options->buffer_given)
		options->buffer_bytes = MAX(options->buffer_bytes, profile->buffer_bytes);
	return true;
}

static bool set_option(struct record_options *options, const char *name, const char *value, struct error *err)
{
	if (!strcmp(name, "sources"))
		return add_names(&options->sources, value, err);
	if (!strcmp(name, "stacks"))
		return add_names(&options->stacks, value, err);
	if (!strcmp(name, "pid"))
		return add_pids(options, value, err);
	if (!strcmp(name, "frequency"))
		return set_frequency(options, value, err);
	if (!strcmp(name, "buffer"))
		return set_buffer(options, value, err);
	if (!strcmp(name, "ring"))
		return set_limit(&options->ring_bytes, value, err);
	if (!strcmp(name, "max-size"))
		return set_limit(&options->max_size_bytes, value, err);
	if (!strcmp(name, "keep"))
		return set_keep(options, value, err);
	if (!strcmp(name, "when-full"))
		return set_file_mode(options, value, err);
	if (!strcmp(name, "duration"))
		return parse_duration(value, &options->duration_ns, err) &&
		       (options->duration_ns || fail_usage(err, "it must be more than zero"));
	return fail_usage(err, "there is no such setting");
}

bool record_options_set(struct record_options *options, const char *name, const char *value, struct error *err)
{
	if (!options->folder)
		options->folder = getcwd(NULL, 0);
	if (!strcmp(name, "profile"))
		return add_profile(options, value, err);
	return set_option(options, name, value, err) || fail_while(err, "%s", name);
}

bool record_options_next_source(const struct record_options *options, struct source_word *word)
{
	size_t at = word->next++;
	if (at < options->sources.count) {
		word->text = options->sources.items[at];
		return true;
	}
	at -= options->sources.count;
	VEC_FOR(profile, &options->profiles) {
		if (at < profile->sources.count) {
			word->text = profile->sources.items[at].text;
			word->line = profile->sources.items[at].line;
			word->profile = profile;
			return true;
		}
		at -= profile->sources.count;
	}
	return false;
}

void record_options_cleanup(struct record_options *options)
{
	VEC_FOR(profile, &options->profiles)
		profile_cleanup(profile);
	vec_free(&options->profiles);
	name_list_cleanup(&options->sources);
	name_list_cleanup(&options->stacks);
	vec_free(&options->pids);
	free(MOVE(options->folder));
}
