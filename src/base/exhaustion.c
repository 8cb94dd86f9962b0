#include "base/exhaustion.h"

#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int exit_status = 1;
static char last_words[4096];

void exhaustion_prepare(int status, const char *advice)
{
	pthread_mutex_lock(&lock);
	exit_status = status;
	snprintf(last_words, sizeof(last_words), "%s%s", advice ? ": " : "", advice ? advice : "");
	pthread_mutex_unlock(&lock);
}

void exhaustion_end(void)
{
	// Several threads may run out at once, and one says so.
	pthread_mutex_lock(&lock);
	fprintf(stderr, "wholetrace: out of memory%s\n", last_words);
	_exit(exit_status);
}
