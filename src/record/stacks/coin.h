// Tables that remember one sighting for each slot toss a coin before they replace it. Otherwise two stacks that share
// a slot and take turns would push each other out for ever, and neither would be learned.
#pragma once

#include <stdbool.h>
#include <stdint.h>

static inline bool coin_toss(uint64_t *state)
{
	*state = *state * 6364136223846793005ULL + 1442695040888963407ULL;
	return *state >> 63;
}
