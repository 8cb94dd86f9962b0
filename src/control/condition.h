// The `when` of a rule, such as "cpu > 90% for 10s".
#pragma once

#include "control/rules.h"

// Sets the rule's condition, threshold, hold and mark.
bool condition_parse(const char *text, struct watch_rule *rule, struct error *err);

// The condition as it was understood. The caller frees it.
char *condition_describe(const struct watch_rule *rule);
