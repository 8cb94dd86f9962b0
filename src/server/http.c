// libmicrohttpd is loaded on first use: it brings in GnuTLS and eight more libraries, which would slow every start.
#include "server/http.h"

#include <arpa/inet.h>
#include <dlfcn.h>
#include <microhttpd.h>
#include <stdio.h>
#include <sys/random.h>

#include "base/cancel.h"
#include "base/parse.h"
#include "server/page.h"
#include "server/peer.h"

#define LIBRARY_NAME "libmicrohttpd.so.12"

// clang-format off
#define FUNCTIONS(F) \
	F(start_daemon) F(stop_daemon) F(lookup_connection_value) F(get_connection_info) \
	F(create_response_from_buffer) F(add_response_header) F(queue_response) F(destroy_response)
// clang-format on

enum {
	TOKEN_BYTES = 16,
	SECRET_PATH_BYTES = 2 * TOKEN_BYTES + sizeof("//"),
	LARGEST_REQUEST_BYTES = 4 << 20,
	MOST_CONNECTIONS = 128,
	IDLE_SECONDS = 60
};

struct http {
#define DECLARE_FUNCTION(name) __typeof__(MHD_##name) *name;
	FUNCTIONS(DECLARE_FUNCTION)
	struct MHD_Daemon *daemon;
	struct site site;
	char root[SECRET_PATH_BYTES], entrance[SECRET_PATH_BYTES]; // each a token between slashes
	char *url, *entrance_url;
};

static const char *const guard_headers[][2] = {
        {"Content-Security-Policy",
         "default-src 'none'; script-src 'self'; style-src 'self'; img-src data: blob:; font-src data:; "
         "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"},
        {"X-Content-Type-Options", "nosniff"},
        {"Referrer-Policy", "same-origin"},
        {"Cross-Origin-Resource-Policy", "same-origin"},
        {"Cross-Origin-Opener-Policy", "same-origin"},
        {"Cache-Control", "no-store"},
};

static enum MHD_Result send_reply(const struct http *http, struct MHD_Connection *connection, struct reply reply)
{
	struct MHD_Response *response = mem_checked(
	        http->create_response_from_buffer(reply.body.count, reply.body.items, MHD_RESPMEM_MUST_FREE));
	http->add_response_header(response, "Content-Type", reply.type);
	if (reply.status == MHD_HTTP_SEE_OTHER)
		http->add_response_header(response, "Location", http->root);
	for (size_t i = 0; i < COUNT_OF(guard_headers); i++)
		http->add_response_header(response, guard_headers[i][0], guard_headers[i][1]);
	enum MHD_Result queued = http->queue_response(connection, reply.status, response);
	http->destroy_response(response);
	return queued;
}

// Any port will do, since a tunnel may change it. A name that DNS can point here will not.
static bool is_loopback(const char *host)
{
	static const char *const names[] = {"127.0.0.1", "localhost", "[::1]"};
	for (size_t i = 0; host && i < COUNT_OF(names); i++) {
		if (!starts_with_any_case(host, names[i]))
			continue;
		const char *port = host + strlen(names[i]);
		return !*port || (*port == ':' && !port[1 + strspn(port + 1, "0123456789")]);
	}
	return false;
}

static bool is_own_origin(const char *origin, const char *host)
{
	return !origin || (starts_with(origin, "http://") && !strcasecmp(origin + strlen("http://"), host));
}

// Takes as long whichever character is wrong.
static bool starts_with_secret(const char *path, const char *secret)
{
	size_t length = strlen(secret);
	if (strnlen(path, length) < length)
		return false;
	unsigned difference = 0;
	for (size_t i = 0; i < length; i++)
		difference |= path[i] ^ secret[i];
	return !difference;
}

static const char *find_header(const struct http *http, struct MHD_Connection *connection, const char *name)
{
	return http->lookup_connection_value(connection, MHD_HEADER_KIND, name);
}

static int socket_of(const struct http *http, struct MHD_Connection *connection)
{
	return http->get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
}

// Has no status if the request may go on. It is asked before any of the body is read.
static struct reply check_access(const struct http *http, struct MHD_Connection *connection, const char *path)
{
	const char *host = find_header(http, connection, "Host"),
	           *length = find_header(http, connection, "Content-Length");
	if (!is_loopback(host) || !is_own_origin(find_header(http, connection, "Origin"), host))
		return reply_failure(403, "only the viewer's own page may ask");
	if (starts_with_secret(path, http->entrance) && peer_is_own_user(socket_of(http, connection)))
		return (struct reply){MHD_HTTP_SEE_OTHER, "text/plain"};
	if (!starts_with_secret(path, http->root))
		return reply_failure(403, "open the whole address that 'wholetrace view' printed");
	if (length && strtoull(length, NULL, 10) > LARGEST_REQUEST_BYTES)
		return reply_failure(413, "the request is too large");
	return (struct reply){0};
}

// Takes "traces/NAME/" from the start of a path. The caller frees the name, which is NULL if there is none.
static char *take_trace_name(const char **path)
{
	if (!starts_with(*path, "traces/"))
		return NULL;
	const char *name = *path + strlen("traces/"), *end = strchr(name, '/');
	*path = end ? end + 1 : *path;
	return end ? mem_printf("%.*s", (int)(end - name), name) : NULL;
}

static struct reply answer(const struct site *site, const char *trace, const char *call, const char *request)
{
	return trace            ? open_traces_answer(&site->recorder->open, trace, call, request)
	       : site->recorder ? recorder_page_answer(site->recorder, call, request)
	                        : viewer_answer(site->viewer, call, request);
}

static struct reply route(const struct site *site, const char *method, const char *path, struct buffer *body)
{
	SCOPED(mem) char *trace = site->recorder ? take_trace_name(&path) : NULL;
	bool is_call = starts_with(path, "api/");
	if (strcmp(method, is_call ? "POST" : "GET") != 0)
		return reply_failure(405, is_call ? "calls take POST" : "files take GET");
	if (is_call)
		return answer(site, trace, path + strlen("api/"), buffer_text(body));
	if (trace && !*path)
		open_traces_renew(&site->recorder->open, trace);
	const struct page_file *file = page_find(path);
	if (!file)
		return reply_failure(404, "there is no such file");
	struct reply reply = {200, file->type};
	buffer_add_text(&reply.body, file->text);
	return reply;
}

// Called once with the headers, then with each piece of the body, and last with nothing.
static enum MHD_Result on_request(void *context, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *version, const char *piece, size_t *piece_bytes,
                                  void **state)
{
	(void)version;
	const struct http *http = context;
	struct buffer *body = *state;
	if (!body) {
		struct reply early = check_access(http, connection, path);
		if (early.status)
			return send_reply(http, connection, early);
		*state = mem_zalloc(sizeof(*body));
		return MHD_YES;
	}
	if (*piece_bytes) {
		buffer_add(body, piece, EXCHANGE(*piece_bytes, 0));
		return body->count > LARGEST_REQUEST_BYTES ? MHD_NO : MHD_YES;
	}
	cancel_on_hangup(socket_of(http, connection));
	return send_reply(http, connection, route(&http->site, method, path + strlen(http->root), body));
}

static void on_finished(void *context, struct MHD_Connection *connection, void **state,
                        enum MHD_RequestTerminationCode how)
{
	(void)context, (void)connection, (void)how;
	if (*state)
		buffer_cleanup(*state);
	free(MOVE(*state));
}

static bool load_library(struct http *http, struct error *err)
{
	void *handle = dlopen(LIBRARY_NAME, RTLD_NOW);
	if (!handle)
		return fail(err, "the viewer needs libmicrohttpd: %s", dlerror());
#define FIND_FUNCTION(name) http->name = dlsym(handle, "MHD_" #name);
	FUNCTIONS(FIND_FUNCTION)
	return true;
}

static bool make_secret(char path[SECRET_PATH_BYTES], struct error *err)
{
	unsigned long long halves[2];
	_Static_assert(sizeof(halves) == TOKEN_BYTES, "the format below writes two halves");
	if (getrandom(halves, sizeof(halves), 0) != sizeof(halves))
		return fail_os(err, "making a token");
	snprintf(path, SECRET_PATH_BYTES, "/%016llx%016llx/", halves[0], halves[1]);
	return true;
}

static bool listen_on_loopback(int fd, uint16_t *port, struct error *err)
{
	struct sockaddr_in address = {AF_INET, htons(*port), {htonl(INADDR_LOOPBACK)}};
	socklen_t size = sizeof(address);
	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) ||
	    bind(fd, (struct sockaddr *)&address, size) || listen(fd, SOMAXCONN) ||
	    getsockname(fd, (struct sockaddr *)&address, &size))
		return fail_os(err, "listening on port %u", *port);
	*port = ntohs(address.sin_port);
	return true;
}

bool http_start(struct site site, uint16_t port, struct http **http_out, struct error *err)
{
	SCOPED(http) struct http *http = mem_zalloc(sizeof(*http));
	SCOPED(fd) int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (!listen_on_loopback(fd, &port, err) || !load_library(http, err) || !make_secret(http->root, err) ||
	    !make_secret(http->entrance, err))
		return false;
	http->site = site;
	http->url = mem_printf("http://127.0.0.1:%u%s", port, http->root);
	http->entrance_url = mem_printf("http://127.0.0.1:%u%s", port, http->entrance);
	// clang-format off
	http->daemon = http->start_daemon(MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC,
		0, NULL, NULL, on_request, http,
		MHD_OPTION_LISTEN_SOCKET, MOVE_FD(fd),
		MHD_OPTION_NOTIFY_COMPLETED, on_finished, NULL,
		MHD_OPTION_CONNECTION_LIMIT, (unsigned)MOST_CONNECTIONS,
		MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_SECONDS,
		MHD_OPTION_END);
	// clang-format on
	if (!http->daemon)
		return fail_os(err, "starting the server");
	*http_out = MOVE(http);
	return true;
}

void http_stop(struct http *http)
{
	if (http->daemon)
		http->stop_daemon(http->daemon);
	free(http->url);
	free(http->entrance_url);
	free(http);
}

const char *http_url(const struct http *http)
{
	return http->url;
}

const char *http_entrance_url(const struct http *http)
{
	return http->entrance_url;
}
