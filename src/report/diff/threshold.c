#include "report/diff/threshold.h"

#include <math.h>

#include "base/parse.h"
#include "base/units.h"

enum {
	NOISE_PERCENT = 5 // of the whole
};

static bool parse_number(const char *text, const char *unit, double *number_out)
{
	char *end;
	*number_out = strtod(text, &end);
	const char *rest = end + strspn(end, " ");
	return end > text && isfinite(*number_out) && *number_out >= 0 && starts_with(rest, unit) &&
	       !rest[strlen(unit) + strspn(rest + strlen(unit), " ")];
}

static bool parse_amount(const char *text, enum column_type type, double *amount_out, struct error *err)
{
	if (type != TYPE_DURATION && type != TYPE_TIME && type != TYPE_BYTES)
		return parse_number(text, "", amount_out) || fail_usage(err, "'%.100s' is not a number", text);
	// A bare 10 would be read as seconds, by somebody who meant per cent.
	if (type != TYPE_BYTES && parse_number(text, "", amount_out) && *amount_out > 0)
		return fail_usage(err, "'%.100s' needs a unit, such as %% or ms", text);
	int64_t amount = 0;
	bool parsed = (type == TYPE_BYTES ? parse_size : parse_duration)(text, &amount, err);
	*amount_out = (double)amount;
	return parsed;
}

bool threshold_parse(const char *text, enum column_type type, struct threshold *threshold_out, struct error *err)
{
	*threshold_out = (struct threshold){text, -1, -1};
	SCOPED(mem) char *copy = text ? mem_strdup(text) : NULL;
	for (char *rest = copy, *part; (part = strsep(&rest, ","));) {
		bool is_percent = strchr(part, '%');
		double *limit = is_percent ? &threshold_out->percent : &threshold_out->amount;
		if (*limit >= 0 || (is_percent && !parse_number(part, "%", limit)))
			return fail_usage(
			        err, "--threshold takes a percentage, an amount or both, as in 10%%,50ms, not '%.100s'",
			        text);
		if (!is_percent && !parse_amount(part, type, limit, err))
			return fail_while(err, "--threshold");
	}
	return true;
}

bool threshold_is_crossed(const struct threshold *threshold, struct value before, struct value after,
                          struct value whole)
{
	if (!threshold->text || !before.kind || !after.kind)
		return false;
	double old = value_number(before), growth = value_number(after) - old;
	double least = threshold->amount >= 0
	                       ? threshold->amount
	                       : fabs(value_number(whole)) * fmin(threshold->percent, NOISE_PERCENT) / 100;
	return growth > least && growth > fabs(old) * fmax(threshold->percent, 0) / 100;
}
