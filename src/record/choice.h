// Which sources the options ask for, and which of those this machine can record.
#pragma once

#include "base/buffer.h"
#include "control/options.h"
#include "record/source.h"

struct source_choice {
	source_bits sources; // with those that they need
	source_bits stacks;
};

// The names of a set of sources, between commas, or "none".
void choice_list(source_bits bits, struct buffer *out);

// Checks the names, those in profiles too.
bool choice_check(const struct record_options *options, struct error *err);

// What the options ask for, whatever the machine.
struct source_choice choice_wanted(const struct record_options *options);

// The source that a word such as "disk" or "tracepoint:irq:*" names, or SOURCE_COUNT.
enum source_id choice_source(const char *word);

// Says why this machine cannot record what such a word names.
bool choice_check_here(const char *word, const struct kernel_features *kernel, struct error *err);

// Fails if this machine lacks a source that was asked for by name. What it lacks of a profile is added to `left_out`,
// between commas.
bool choice_make(const struct record_options *options, const struct kernel_features *kernel,
                 struct source_choice *choice_out, struct buffer *left_out, struct error *err);
