// libdebuginfod is loaded on first use: it brings in curl and some thirty more libraries, which would slow every start.
#include "symbols/download.h"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <pthread.h>
#include <string.h>

static struct {
	__typeof__(debuginfod_begin) *begin;
	__typeof__(debuginfod_end) *end;
	__typeof__(debuginfod_set_progressfn) *set_progressfn;
	__typeof__(debuginfod_find_debuginfo) *find_debuginfo, *find_executable;
} library;

// What to announce when bytes first arrive; a file that is cached, or that no server has, is not announced.
static _Thread_local struct announcement {
	void (*on_download)(const char *module);
	const char *module;
} pending;

static void load_library(void)
{
	void *handle = dlopen(DEBUGINFOD_SONAME, RTLD_NOW);
	if (!handle)
		return;
	library.begin = dlsym(handle, "debuginfod_begin");
	library.end = dlsym(handle, "debuginfod_end");
	library.set_progressfn = dlsym(handle, "debuginfod_set_progressfn");
	library.find_debuginfo = dlsym(handle, "debuginfod_find_debuginfo");
	library.find_executable = dlsym(handle, "debuginfod_find_executable");
}

static int on_progress(debuginfod_client *client, long done, long total)
{
	(void)client;
	if (done > 0 && total > 0 && pending.on_download)
		MOVE(pending.on_download)(pending.module);
	return 0;
}

bool download_is_possible(const struct names_search *search)
{
	const char *urls = search->debuginfod ? getenv(DEBUGINFOD_URLS_ENV_VAR) : NULL;
	return urls && urls[strspn(urls, " ")];
}

int download(const struct names_search *search, enum download_kind kind, const struct build_id *build_id,
             const char *module)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	if (!build_id->size || !download_is_possible(search))
		return -1;
	pthread_once(&once, load_library);
	debuginfod_client *client = library.begin ? library.begin() : NULL;
	if (!client)
		return -1;
	pending = (struct announcement){search->on_download, module};
	library.set_progressfn(client, on_progress);
	int fd = (kind == DOWNLOAD_BINARY ? library.find_executable : library.find_debuginfo)(client, build_id->bytes,
	                                                                                      build_id->size, NULL);
	library.end(client);
	return MAX(fd, -1);
}
