// The stack tags that apply when no file is given: what Linux programs commonly spend their time on.
#pragma once

#include "query/stack_tags.h"

void builtin_tags_add(struct stack_tags *tags);
