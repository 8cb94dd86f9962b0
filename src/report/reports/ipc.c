#include "report/grouped.h"

#define BYTES "sum(size) as bytes, sum(sent) as sent, sum(received) as received, count, sum(duration_ns) as duration_ns"
#define MESSAGES "protocol <> 'signal'"

static const char *const names[] = {"peer", "endpoint", "signal", "stack", NULL};
static const struct grouping groupings[] = {
        {"process,protocol,peer_process", BYTES ", pid, peer_pid",
         "sent received count duration_ns protocol pid process peer_pid peer_process"},
        {"process,pid,protocol,local,remote", BYTES, "sent received count duration_ns pid process local remote",
         MESSAGES},
        {"signal_name,process,peer_process", "count, pid, peer_pid",
         "count signal_name pid process peer_pid peer_process", "protocol = 'signal' AND op = 'send'"},
        {"process,protocol,op,stack", "count, sum(size) as size, sum(duration_ns) as duration_ns",
         "count size duration_ns op protocol process"},
};

static bool run(const struct request *request, struct output *out, struct error *err)
{
	return grouped_run(request, "ipc", "ipc", &groupings[request->by], out, err);
}

const struct report ipc_report = {
        .help = "pipes, unix sockets and signals",
        .options = TAKES_GROUPED,
        .groupings = names,
        .run = run,
};
