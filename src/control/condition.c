#include "control/condition.h"

#include <ctype.h>
#include <math.h>

#include "base/buffer.h"
#include "base/parse.h"
#include "base/suggest.h"
#include "base/units.h"

static const char *const names[CONDITION_COUNT] = {"cpu",  "memory", "disk",  "temperature", "ready", "blocked",
                                                   "span", "frame",  "crash", "oom",         "mark"};

static const char *const examples[CONDITION_COUNT] = {
        [WHEN_CPU] = "cpu > 90% for 10s",
        [WHEN_MEMORY] = "memory > 90%",
        [WHEN_DISK] = "disk > 500ms",
        [WHEN_TEMPERATURE] = "temperature > 90C for 30s",
        [WHEN_READY] = "ready > 500ms",
        [WHEN_BLOCKED] = "blocked > 10s",
        [WHEN_SPAN] = "span shop:checkout > 500ms",
        [WHEN_FRAME] = "frame game > 50ms",
};

static const char *skip_spaces(const char *text)
{
	return text + strspn(text, " \t");
}

// Whether the text is a number and then one of the units, which stand between bars.
static bool read_thousandths(const char *text, const char *units, int64_t *thousandths_out)
{
	char *end;
	double number = strtod(text, &end);
	SCOPED(mem) char *unit = mem_printf("|%s|", skip_spaces(end));
	if (!isdigit((unsigned char)*text) || !(number < 1e6) || !strcasestr(units, unit))
		return false;
	*thousandths_out = llround(number * 1000);
	return true;
}

static bool parse_threshold(const char *text, struct watch_rule *rule, struct error *err)
{
	bool may_be_share = rule->condition == WHEN_CPU || rule->condition == WHEN_MEMORY;
	rule->is_share = may_be_share && read_thousandths(text, "|%|percent|", &rule->threshold);
	if (rule->is_share) {
		rule->threshold /= 100;
		return rule->threshold < 1000 || fail(err, "nothing is ever over 100%%");
	}
	if (rule->condition == WHEN_CPU)
		return read_thousandths(text, "|cpu|cpus|core|cores|", &rule->threshold) ||
		       fail(err, "'%.100s' is neither a share of all CPUs, such as 90%%, nor a number, such as 2 cpus",
		            text);
	if (rule->condition == WHEN_TEMPERATURE)
		return read_thousandths(text, "||c|°c|° c|", &rule->threshold) ||
		       fail(err, "'%.100s' is not a temperature in degrees Celsius, such as 90C", text);
	if (*text && !text[strspn(text, "0123456789.")])
		return fail(err, "%.100s needs a unit, as in '%s'", text, examples[rule->condition]);
	return (rule->condition == WHEN_MEMORY ? parse_size : parse_duration)(text, &rule->threshold, err);
}

static bool parse_comparison(const char *text, struct watch_rule *rule, struct error *err)
{
	if (*text != '>')
		return fail(err, "%s needs a threshold, as in '%s'", names[rule->condition], examples[rule->condition]);
	SCOPED(mem) char *threshold = mem_strdup(skip_spaces(text + 1 + (text[1] == '=')));
	char *hold = strcasestr(threshold, "for");
	if (hold && (rule->condition == WHEN_READY || rule->condition == WHEN_BLOCKED))
		return fail(err, "the threshold is the time already: leave out 'for'");
	if (hold && !parse_duration(hold + strlen("for"), &rule->hold_ns, err))
		return false;
	if (hold)
		*hold = '\0';
	return parse_threshold(trim(threshold), rule, err);
}

// A copy without the spaces and quotes around it.
static char *copy_bare(const char *text, const char *end)
{
	struct string part = trimmed_part(text, end - text);
	bool quoted = part.length >= 2 && strchr("\"'", *part.text) && part.text[part.length - 1] == *part.text;
	return mem_printf("%.*s", (int)part.length - 2 * quoted, part.text + quoted);
}

// PROVIDER[:NAME] and then the comparison. A name may have a > of its own.
static bool parse_span(const char *text, struct watch_rule *rule, struct error *err)
{
	const char *comparison = strrchr(text, '>');
	if (!comparison)
		return parse_comparison("", rule, err);
	SCOPED(mem) char *subject = copy_bare(text, comparison);
	const char *colon = strchrnul(subject, ':');
	rule->provider = copy_bare(subject, colon);
	rule->span = *colon ? copy_bare(colon + 1, colon + strlen(colon)) : mem_strdup("*");
	if (!*rule->provider || !*rule->span || strpbrk(rule->provider, " \t,;#\"'()"))
		return fail(err, "%s needs one provider, or * for all, and perhaps a name, as in '%s'",
		            names[rule->condition], examples[rule->condition]);
	return parse_comparison(comparison, rule, err);
}

bool condition_parse(const char *text, struct watch_rule *rule, struct error *err)
{
	int length = (int)strcspn(text, " \t<>=");
	SCOPED(mem) char *word = mem_printf("%.*s", length, text);
	for (rule->condition = 0; strcasecmp(word, names[rule->condition]) != 0;)
		if (++rule->condition == CONDITION_COUNT)
			return fail_unknown(err, "condition", word, names, CONDITION_COUNT);
	const char *rest = skip_spaces(text + length);
	if (rule->condition == WHEN_SPAN || rule->condition == WHEN_FRAME)
		return parse_span(rest, rule, err);
	if (examples[rule->condition])
		return parse_comparison(rest, rule, err);
	if (rule->condition != WHEN_MARK)
		return !*rest || fail(err, "nothing can follow '%s'", names[rule->condition]);
	SCOPED(mem) char *mark = copy_bare(rest, rest + strlen(rest));
	rule->mark = mem_printf("*%s*", mark);
	return true;
}

char *condition_describe(const struct watch_rule *rule)
{
	struct buffer text = {0};
	double thousands = (double)rule->threshold / 1000;
	buffer_add_text(&text, names[rule->condition]);
	if (rule->provider)
		buffer_printf(&text, " %s:%s", rule->provider, rule->span);
	if (rule->is_share)
		buffer_printf(&text, " > %g%%", 100 * thousands);
	else if (rule->condition == WHEN_CPU || rule->condition == WHEN_TEMPERATURE)
		buffer_printf(&text, " > %g%s", thousands, rule->condition == WHEN_CPU ? " cpus" : "C");
	else if (examples[rule->condition])
		buffer_printf(&text, " > %s",
		              (rule->condition == WHEN_MEMORY ? format_size : format_duration)(rule->threshold).text);
	else if (rule->mark)
		buffer_printf(&text, " %s", rule->mark);
	if (rule->hold_ns)
		buffer_printf(&text, " for %s", format_duration(rule->hold_ns).text);
	return buffer_text(&text);
}
