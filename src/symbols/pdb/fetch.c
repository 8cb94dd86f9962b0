// libcurl is loaded on first use: it brings in some thirty more libraries, which would slow every start.
#include "symbols/pdb/fetch.h"

#include <curl/curl.h>
#include <dlfcn.h>
#include <pthread.h>

#include "base/file.h"
#include "base/parse.h"
#include "base/units.h"

// The build that libdebuginfod uses too.
#define CURL_SONAME "libcurl-gnutls.so.4"

enum {
	DEFAULT_TIMEOUT_S = 30,
	LEAST_BYTES_PER_S = 1024,
	MOST_REDIRECTS = 5,
	ERROR_PAGE_MOST_BYTES = 64 << 10,
	STATUS_OK = 200
};

static struct {
	CURLcode (*global_init)(long flags);
	CURL *(*init)(void);
	CURLcode (*set)(CURL *curl, CURLoption option, ...);
	CURLcode (*get)(CURL *curl, CURLINFO info, ...);
	CURLcode (*perform)(CURL *curl);
	const char *(*describe)(CURLcode code);
} library;

static void load_library(void)
{
	void *handle = dlopen(CURL_SONAME, RTLD_NOW);
	if (!handle)
		return;
	library.global_init = dlsym(handle, "curl_global_init");
	library.init = dlsym(handle, "curl_easy_init");
	library.set = dlsym(handle, "curl_easy_setopt");
	library.get = dlsym(handle, "curl_easy_getinfo");
	library.perform = dlsym(handle, "curl_easy_perform");
	library.describe = dlsym(handle, "curl_easy_strerror");
	library.global_init(CURL_GLOBAL_DEFAULT);
}

// A handle keeps its connections open, which spares a TLS handshake for each of a trace's hundreds of binaries.
static VEC(CURL *) idle_handles;
static pthread_mutex_t idle_lock = PTHREAD_MUTEX_INITIALIZER;

static CURL *take_handle(void)
{
	pthread_mutex_lock(&idle_lock);
	CURL *curl = idle_handles.count ? idle_handles.items[--idle_handles.count] : mem_checked(library.init());
	pthread_mutex_unlock(&idle_lock);
	return curl;
}

static void return_handle(CURL *curl)
{
	pthread_mutex_lock(&idle_lock);
	vec_push(&idle_handles, curl);
	pthread_mutex_unlock(&idle_lock);
}

struct transfer {
	const struct fetch *request;
	CURL *curl;
	uint64_t done_bytes;
	int write_error;
};

static long status_of(CURL *curl)
{
	long status = 0;
	library.get(curl, CURLINFO_RESPONSE_CODE, &status);
	return status;
}

// The limit is checked here too, as a server may give no length or compress what it sends.
static size_t on_bytes(const char *bytes, size_t one, size_t size, void *context)
{
	(void)one;
	struct transfer *transfer = context;
	const struct fetch *request = transfer->request;
	transfer->done_bytes += size;
	// The page that comes with an error is read to its end, so that the connection can be used again.
	if (status_of(transfer->curl) != STATUS_OK)
		return transfer->done_bytes <= ERROR_PAGE_MOST_BYTES ? size : 0;
	if (transfer->done_bytes > request->most_bytes)
		return 0;
	if (!file_write(request->fd, bytes, size)) {
		transfer->write_error = errno;
		return 0;
	}
	curl_off_t total = 0, received = 0;
	library.get(transfer->curl, CURLINFO_CONTENT_LENGTH_DOWNLOAD_T, &total);
	library.get(transfer->curl, CURLINFO_SIZE_DOWNLOAD_T, &received);
	request->on_progress(request->context, received, MAX(total, 0));
	return size;
}

static long timeout_s(void)
{
	const char *text = getenv("WHOLETRACE_SYMBOL_TIMEOUT");
	long seconds = text ? strtol(text, NULL, 10) : 0;
	return seconds > 0 ? seconds : DEFAULT_TIMEOUT_S;
}

static void configure(struct transfer *transfer)
{
	CURL *curl = transfer->curl;
	const char *url = transfer->request->url;
	library.set(curl, CURLOPT_URL, url);
	library.set(curl, CURLOPT_PROTOCOLS_STR, starts_with_any_case(url, "https:") ? "https" : "http,https");
	library.set(curl, CURLOPT_FOLLOWLOCATION, 1L); // public servers keep their files elsewhere
	library.set(curl, CURLOPT_MAXREDIRS, (long)MOST_REDIRECTS);
	// Some servers answer only a client that says it speaks their protocol.
	library.set(curl, CURLOPT_USERAGENT, "Microsoft-Symbol-Server/10.0.0.0 wholetrace/" WHOLETRACE_VERSION);
	library.set(curl, CURLOPT_ACCEPT_ENCODING, "");
	library.set(curl, CURLOPT_NOSIGNAL, 1L);
	library.set(curl, CURLOPT_CONNECTTIMEOUT, timeout_s());
	library.set(curl, CURLOPT_LOW_SPEED_TIME, timeout_s());
	library.set(curl, CURLOPT_LOW_SPEED_LIMIT, (long)LEAST_BYTES_PER_S);
	library.set(curl, CURLOPT_MAXFILESIZE_LARGE, (curl_off_t)transfer->request->most_bytes);
	library.set(curl, CURLOPT_WRITEFUNCTION, on_bytes);
	library.set(curl, CURLOPT_WRITEDATA, transfer);
}

static enum fetch_result explain(const struct transfer *transfer, CURLcode code, long status, struct error *err)
{
	if (transfer->write_error) {
		fail(err, "writing to the cache: %s", strerror(transfer->write_error));
		return FETCH_FAILED;
	}
	if (code == CURLE_FILESIZE_EXCEEDED || transfer->done_bytes > transfer->request->most_bytes) {
		fail(err, "it is larger than %s", format_size(transfer->request->most_bytes).text);
		return FETCH_FAILED;
	}
	if (code == CURLE_OK && status == STATUS_OK)
		return FETCH_DONE;
	if (status == 404 || status == 410)
		return FETCH_MISSING;
	if (code == CURLE_OK || status >= 400) {
		fail(err, "the server answered with status %ld", status);
		return status == 401 || status == 407 || status == 429 ? FETCH_UNREACHABLE : FETCH_FAILED;
	}
	fail(err, "%s", library.describe(code));
	return status && code != CURLE_OPERATION_TIMEDOUT ? FETCH_FAILED : FETCH_UNREACHABLE;
}

enum fetch_result fetch(const struct fetch *request, struct error *err)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	pthread_once(&once, load_library);
	if (!library.init) {
		fail(err, CURL_SONAME " is not installed");
		return FETCH_UNREACHABLE;
	}
	struct transfer transfer = {request, take_handle()};
	configure(&transfer);
	CURLcode code = library.perform(transfer.curl);
	long status = status_of(transfer.curl);
	return_handle(transfer.curl);
	return explain(&transfer, code, status, err);
}
