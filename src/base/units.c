#include "base/units.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

struct unit {
	const char *name;
	int64_t scale;
};

static const struct unit duration_units[] = {
        {"", NS_PER_S},  {"ns", 1},         {"us", NS_PER_US},    {"µs", NS_PER_US},      {"ms", NS_PER_MS},
        {"s", NS_PER_S}, {"sec", NS_PER_S}, {"m", 60 * NS_PER_S}, {"min", 60 * NS_PER_S}, {"h", 3600 * NS_PER_S},
        {NULL, 0},
};

static const struct unit size_units[] = {
        {"", 1},         {"b", 1},         {"k", 1 << 10}, {"kb", 1 << 10}, {"kib", 1 << 10}, {"m", 1 << 20},
        {"mb", 1 << 20}, {"mib", 1 << 20}, {"g", 1 << 30}, {"gb", 1 << 30}, {"gib", 1 << 30}, {NULL, 0},
};

static const struct unit frequency_units[] = {{"", 1}, {"hz", 1}, {"k", 1000}, {"khz", 1000}, {NULL, 0}};

static bool parse_quantity(const char *text, const struct unit *units, int64_t *out)
{
	text += strspn(text, " \t");
	char *end;
	long double number = strtold(text, &end);
	if (end == text || end != text + strspn(text, "0123456789."))
		return false;
	end += strspn(end, " \t");
	size_t length = strlen(end);
	while (length && isspace((unsigned char)end[length - 1]))
		length--;
	for (; units->name; units++) {
		if (strlen(units->name) == length && !strncasecmp(units->name, end, length) &&
		    number * units->scale < 0x1p62L) {
			*out = llroundl(number * units->scale);
			return true;
		}
	}
	return false;
}

bool parse_duration(const char *text, int64_t *ns_out, struct error *err)
{
	return parse_quantity(text, duration_units, ns_out) ||
	       fail_usage(err, "'%.100s' is not a time: write a number and ns, us, ms, s, m or h, such as 1.5s", text);
}

bool parse_size(const char *text, int64_t *bytes_out, struct error *err)
{
	return parse_quantity(text, size_units, bytes_out) ||
	       fail_usage(err, "'%.100s' is not a size: write a number and K, M or G, such as 64M", text);
}

bool parse_frequency(const char *text, int64_t *hz_out, struct error *err)
{
	return parse_quantity(text, frequency_units, hz_out) ||
	       fail_usage(err, "'%.100s' is not a frequency: write a number of hertz, such as 4000 or 4k", text);
}

// Three significant digits, in the first unit that keeps the number under 1000.
static struct short_text format_scaled(int64_t amount, double step, const char *const names[4])
{
	double value = (double)amount;
	int unit = 0;
	for (; unit < 3 && fabs(value) >= 999.5; unit++)
		value /= step;
	int decimals = !unit || fabs(value) >= 99.95 ? 0 : fabs(value) >= 9.995 ? 1 : 2;
	struct short_text out;
	snprintf(out.text, sizeof(out.text), "%.*f %s", decimals, value, names[unit]);
	return out;
}

struct short_text format_duration(int64_t ns)
{
	return format_scaled(ns, 1000, (const char *[]){"ns", "us", "ms", "s"});
}

struct short_text format_size(int64_t bytes)
{
	return format_scaled(bytes, 1024, (const char *[]){"B", "KiB", "MiB", "GiB"});
}

struct short_text format_count(int64_t count)
{
	char digits[24];
	int length = snprintf(digits, sizeof(digits), "%" PRId64, count);
	struct short_text out = {0};
	char *at = out.text;
	for (int i = 0; i < length; i++) {
		if (i > (count < 0) && (length - i) % 3 == 0)
			*at++ = ',';
		*at++ = digits[i];
	}
	return out;
}
