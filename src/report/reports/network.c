#include "model/traffic.h"
#include "report/grouped.h"

#define BYTES "sum(size) as bytes, sum(sent) as sent, sum(received) as received, count"
#define CALLS "op IN ('send', 'receive')"

static const char *const names[] = {"process", "host", "connection", "op", "trouble", "stack", NULL};
static const struct grouping groupings[] = {
        {"process,pid,protocol", BYTES ", distinct(remote) as peers", "sent received count peers protocol pid process",
         CALLS},
        {"remote_host,protocol,process", BYTES, "sent received count protocol process remote_host", CALLS},
        {"process,pid,protocol,local,remote", BYTES, "sent received count protocol local remote pid process", CALLS},
        {"process,protocol,op",
         "sum(duration_ns) as duration_ns, count, sum(size) as size, max(duration_ns) as longest_ns",
         "duration_ns longest_ns count size op protocol process"},
        {"process,pid,remote,op,result", "count, sum(size) as size", "count size op result remote pid process",
         NETWORK_TROUBLE},
        {"process,op,stack", "sum(size) as size, count, sum(duration_ns) as duration_ns",
         "size count duration_ns op process"},
};

static bool run(const struct request *request, struct output *out, struct error *err)
{
	return grouped_run(request, "network", "network", &groupings[request->by], out, err);
}

const struct report network_report = {
        .help = "TCP and UDP traffic",
        .options = TAKES_GROUPED,
        .groupings = names,
        .run = run,
};
