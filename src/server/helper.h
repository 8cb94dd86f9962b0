// The server's end of the process that reaches recordings as root. Any thread may call; requests take turns.
#pragma once

#include "control/client.h"
#include "server/helper_protocol.h"

enum helper_state {
	HELPER_ABSENT,
	HELPER_AWAITED, // perhaps its user is being asked for a password
	HELPER_READY
};

struct helper;

// The folder outlives it.
struct helper *helper_create(const char *folder);

// Tells the process to end. The recordings go on.
void helper_free(struct helper *helper);
DEFINE_CLEANUP(helper, helper_free)

// The programs that can make it root, ending with NULL; whether one is installed; and whether they can ask for a
// password on a terminal.
extern const char *const helper_elevators[];
bool helper_has_elevator(const char *elevator);
bool helper_has_terminal(void);

// Starts the process through one of those or, with NULL, as what this one is now. It does not wait for the outcome.
bool helper_start(struct helper *helper, const char *elevator, struct error *err);

// `problem_out` gets why the last one ended or never began, or no text.
enum helper_state helper_state(struct helper *helper, struct error *problem_out);

// Fails with the helper's error too.
bool helper_ask(struct helper *helper, const struct helper_request *request, struct helper_reply *reply_out,
                struct status_list *list, struct error *err);
