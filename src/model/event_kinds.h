// Conditions that choose the rows of the table `events` by their kind.
#pragma once

#define IS_SPAN "kind IN ('span', 'call')"
#define IS_FRAME "kind = 'frame'"
