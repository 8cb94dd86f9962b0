// The rule for an instruction of framed code, read from the instructions themselves. They are x86's.
#pragma once

#include "unwind/rule.h"

bool framed_find_rule(const struct framed_code *code, uint64_t address, struct rule *rule_out);
