#include "base/suggest.h"

#include <ctype.h>

#include "base/buffer.h"

enum {
	LONGEST_NAME = 63
};

static bool same_letter(char a, char b)
{
	return tolower((unsigned char)a) == tolower((unsigned char)b);
}

// Insertions, deletions, changes and swaps of neighbours, ignoring case.
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
	uint8_t cost[LONGEST_NAME + 1][LONGEST_NAME + 1];
	for (size_t i = 0; i <= a_length; i++) {
		for (size_t j = 0; j <= b_length; j++) {
			if (!i || !j) {
				cost[i][j] = i + j;
				continue;
			}
			int best = MIN(cost[i - 1][j], cost[i][j - 1]) + 1;
			best = MIN(best, cost[i - 1][j - 1] + !same_letter(a[i - 1], b[j - 1]));
			if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) && same_letter(a[i - 2], b[j - 1]))
				best = MIN(best, cost[i - 2][j - 2] + 1);
			cost[i][j] = best;
		}
	}
	return cost[a_length][b_length];
}

const char *suggest_nearest(const char *typed, const char *const *names, size_t count)
{
	size_t length = strlen(typed);
	size_t least = length / 3 + 2;
	const char *nearest = NULL;
	for (size_t i = 0; i < count && length && length <= LONGEST_NAME; i++) {
		size_t name_length = strlen(names[i]);
		if (name_length > LONGEST_NAME)
			continue;
		size_t distance = edit_distance(typed, length, names[i], name_length);
		if (length >= 3 && !strncasecmp(typed, names[i], length))
			distance = MIN(distance, 1);
		if (distance < least && distance < length) {
			least = distance;
			nearest = names[i];
		}
	}
	return nearest;
}

bool fail_unknown(struct error *err, const char *kind, const char *typed, const char *const *names, size_t count)
{
	const char *nearest = suggest_nearest(typed, names, count);
	if (nearest)
		return fail_usage(err, "unknown %s '%.100s': did you mean '%s'?", kind, typed, nearest);
	SCOPED(buffer) struct buffer list = {0};
	for (size_t i = 0; i < count; i++)
		buffer_printf(&list, "%s%s", i ? ", " : ": choose from ", names[i]);
	return fail_usage(err, "unknown %s '%.100s'%s", kind, typed, buffer_text(&list));
}
