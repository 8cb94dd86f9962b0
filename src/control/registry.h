// The folder where recordings are found: /run/wholetrace, or $WHOLETRACE_RUNTIME_DIR. Only root may enter it.
//
// A recording has NAME.socket, and NAME.status, which its process keeps locked. So a status without a lock is what an
// ended or crashed recording left, and whoever takes the lock may replace or remove it.
// The locks are fcntl's: a child does not inherit them, and a process must not read a status that it has claimed.
#pragma once

#include <sys/un.h>

#include "control/options.h"
#include "control/protocol.h"

bool registry_check_name(const char *name, struct error *err);

// Makes the folder if it is missing. The caller closes it.
bool registry_open(int *folder_fd_out, struct error *err);

// The names that have a status, in order.
void registry_list(int folder_fd, struct name_list *names);

// The status as it was last written, with the state that its lock implies. False if there is none.
bool registry_read(int folder_fd, const char *name, struct recording_status *status_out);

struct sockaddr_un registry_address(int folder_fd, const char *name);

// Opens the file that holds a ring which has ended. Returns -1 with errno set.
int registry_open_parked(int folder_fd, const char *name, int flags);

// A memo is a struct that one command leaves for a later one, such as the options of an xperf session. It lasts until
// it is removed or the machine restarts. One of another size than the reader expects counts as missing.
bool registry_write_memo(int folder_fd, const char *name, const void *bytes, size_t size, struct error *err);
bool registry_read_memo(int folder_fd, const char *name, void *bytes, size_t size);
void registry_remove_memo(int folder_fd, const char *name);
void registry_list_memos(int folder_fd, struct name_list *names);

// The right to a name. Zeroed, it holds nothing.
struct claim {
	bool held;
	int folder_fd, status_fd;
	char name[LONGEST_RECORDING_NAME + 1];
};

// Fails with EBUSY as `os_code` if another process has the name.
bool claim_take(int folder_fd, const char *name, struct claim *claim, struct error *err);

bool claim_write(const struct claim *claim, const struct recording_status *status);

// Gives the name up, and leaves its status and parked ring for a later command.
void claim_leave(struct claim *claim);

// Gives the name up, and removes all that it has in the folder.
void claim_cleanup(struct claim *claim);
