// What `network` and `ipc` share: one set of probes follows the calls that move bytes through sockets and pipes.
#include "record/session.h"

const struct source transfers_source = {
        .name = "transfers",
        .needs = SOURCE_BIT(calls),
        .lost_bit = LOST_NETWORK | LOST_IPC,
};
