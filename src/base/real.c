#include "base/real.h"

#include <float.h>
#include <stdio.h>

struct digits {
	char text[40];
};

static struct digits shortest(double real, bool is_float)
{
	struct digits digits;
	for (int count = is_float ? FLT_DIG : DBL_DIG;; count++) {
		snprintf(digits.text, sizeof(digits.text), "%.*g", count, real);
		if (count == DBL_DECIMAL_DIG ||
		    (is_float ? strtof(digits.text, NULL) : strtod(digits.text, NULL)) == real)
			return digits;
	}
}

void real_add_text(struct buffer *out, double real, bool is_float)
{
	buffer_add_text(out, shortest(real, is_float).text);
}

double real_of_float(float single)
{
	return strtod(shortest(single, true).text, NULL);
}
