// What people type out of habit from perf and its kin. The nearest spelling would mislead: for `top` it is `stop`.
#pragma once

#include "base/error.h"

enum habit_place {
	HABIT_COMMAND,
	HABIT_REPORT,
	HABIT_RECORDING_OPTION,
	HABIT_ANALYSIS_OPTION,
};

// For a word that was refused. If it is such a habit, `err` becomes a usage error that says what to type instead.
void habit_explain(enum habit_place place, const char *word, struct error *err);

// The same for the option that next_option has just refused.
void habit_explain_option(enum habit_place place, char **argv, struct error *err);
