// Serves the page and its calls to this machine's browser, and to nothing else.
//
// It listens on loopback. Other users can reach that, so every path starts with a random token; and other web pages
// can, so Host and Origin must be its own. Each connection has a thread, whose work ends when the connection does.
#pragma once

#include "server/recorder_page.h"

// One of these is set.
struct site {
	struct viewer *viewer;
	struct recorder_page *recorder;
};

struct http;

// Port 0 picks a free one. The site outlives the server.
bool http_start(struct site site, uint16_t port, struct http **http_out, struct error *err);

// Cancels what is running, and waits for it.
void http_stop(struct http *http);
DEFINE_CLEANUP(http, http_stop)

const char *http_url(const struct http *http);

// An address to put on a command line, which every user can read. It leads to the real one only for this user.
const char *http_entrance_url(const struct http *http);
