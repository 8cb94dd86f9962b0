// Conditions that choose the rows of the table `events` by their kind.
#pragma once

#define IS_SPAN "kind IN ('span', 'call')"
#define IS_FRAME "kind = 'frame'"
#define IS_WHOLE_FRAME IS_FRAME " AND NOT unfinished"
