// The part of the recorder page that runs as root. It parses no trace and serves no page, and trusts no request.
#pragma once

#include "control/options.h"
#include "server/helper_protocol.h"

// Answers on standard output what comes on standard input, until that ends. Returns the exit status.
int view_helper_main(const char *folder);

// Checks a request, and gives the options of one to start. It touches no file.
bool view_helper_check(const struct helper_request *request, struct record_options *options, struct error *err);
