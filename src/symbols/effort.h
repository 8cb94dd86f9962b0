// A crafted file can make the work, and what libdw allocates, quadratic. So a search ends when it has used too much.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/stat.h>

// What a binary may make us read and hold follows from the room it takes on disk, so holes and compression gain it
// little.
static inline uint64_t file_budget_bytes(const struct stat *status)
{
	uint64_t stored_bytes = status->st_blocks ? (uint64_t)status->st_blocks * 512 : (uint64_t)status->st_size;
	return MIN((16 << 20) + 50 * stored_bytes, 4ULL << 30);
}

struct effort {
	struct rusage at_start;
	size_t steps;
	bool given_up;
};

static inline struct effort effort_begin(void)
{
	struct effort effort = {0};
	getrusage(RUSAGE_THREAD, &effort.at_start);
	return effort;
}

// For before a step that can be long.
static inline bool effort_is_left(struct effort *effort)
{
	enum {
		MOST_SECONDS = 60,
		MOST_NEW_PAGES = 512 << 10
	};
	struct rusage now;
	getrusage(RUSAGE_THREAD, &now);
	effort->given_up = now.ru_utime.tv_sec - effort->at_start.ru_utime.tv_sec > MOST_SECONDS ||
	                   now.ru_minflt - effort->at_start.ru_minflt > MOST_NEW_PAGES;
	return !effort->given_up;
}

// For before a short one.
static inline bool effort_step(struct effort *effort)
{
	enum {
		STEPS_PER_CHECK = 4096
	};
	return ++effort->steps % STEPS_PER_CHECK ? !effort->given_up : effort_is_left(effort);
}
