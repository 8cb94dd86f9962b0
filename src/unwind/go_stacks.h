// Steps from the stacks of a thread that runs Go to that of its goroutine.
#pragma once

#include "unwind/frame.h"
#include "unwind/rule.h"

// Moves to the caller by one of the RULE_GO_ kinds. `frame->input` may then be `room`, which it fills in.
bool go_stacks_step(struct frame *frame, struct rule rule, struct unwind_input *room);
