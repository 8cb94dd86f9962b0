// Takes apart the text that the kernel or trace-cmd prints for a tracepoint, into fields with the kernel's names.
#pragma once

#include "import/linux/tracepoints.h"

// Starts zeroed.
struct printed {
	struct buffer text;
	VEC(struct printed_field) fields;
	char device[24];
};

// Sets the fields of `hit`, which last until the next call. Text without names becomes the field `text`.
void printed_parse(struct printed *printed, struct string text, struct hit *hit);

void printed_cleanup(struct printed *printed);
