// The viewer's requests. The first byte picks a call. The rest is tried as a list of changes to a sound request, each
// a position and a byte, and then as the request itself.
#include "server/calls.h"
#include "support/simulation.h"
#include "support/unit.h"

#define SOURCE \
	"{'table':'switches','range':{'from_ns':1000,'to_ns':90000}," \
	"'filters':[{'drop':[['cpu=1'],['#3']]},{'contains':'o','columns':['process']}]}"

static const char usual[] =
        "{'source':" SOURCE ",'from':" SOURCE ",'table':'switches','event':1,'graph':'thread_lanes','lane':0,"
        "'group':['process'],'measure':'run_ns','range':{'from_ns':0,'to_ns':200000},'buckets':64,'top':3,"
        "'hidden':[['process=program1']],'offset':0,'limit':9,'time_ns':5000,'slack_ns':10,'width':9,'height':9,"
        "'pivot':{'from':" SOURCE ",'group':[{'column':'stack','shape':'callees','function':'app!function1'},"
        "{'column':'cpu'}],'show':['p99(run_ns)','count'],'sort':'count asc'},'path':['stack[app!function1','stack.'],"
        "'text':'function2','search':'r','weight':'run_ns','function':'app!function2','finest':100}";

// SQL has no bound on its time, and the startup view is a file of the user's.
static const struct {
	const char *name, *members;
} calls[] = {{"series"},
             {"scatter"},
             {"lanes"},
             {"pick"},
             {"event"},
             {"children"},
             {"reveal"},
             {"hottest"},
             {"find"},
             {"csv"},
             {"overview"},
             {"source", "'stack':'stack',"},
             {"flame", "'stack':{'column':'stack'},'group':'cpu',"}};

static struct viewer *open_viewer(void)
{
	static struct viewer viewer;
	if (viewer.model)
		return &viewer;
	viewer_init(&viewer, "fuzz", NULL);
	struct simulation_options options = {1, 300, .cpu_count = 2, .thread_count = 5, .sample_one_in = 4};
	if (!viewer_load(&viewer, simulation_open(&options), &(struct error){0}))
		abort();
	viewer_settle(&viewer, NULL);
	return &viewer;
}

static unsigned ask(const char *name, const char *request)
{
	struct reply reply = viewer_answer(open_viewer(), name, request);
	yajl_val parsed = yajl_tree_parse(buffer_text(&reply.body), NULL, 0);
	if (!parsed && strstr(reply.type, "json"))
		abort();
	yajl_tree_free(parsed);
	buffer_cleanup(&reply.body);
	return reply.status;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (!size || memmem(data, size, "where", strlen("where")))
		return 0;
	size_t call = data[0] % COUNT_OF(calls);
	SCOPED(buffer) struct buffer request = {0};
	buffer_printf(&request, "{%s%s", calls[call].members ? calls[call].members : "", usual + 1);
	for (char *quote = request.items; (quote = memchr(quote, '\'', request.items + request.count - quote));)
		*quote = '"';
	if (size < 4 && ask(calls[call].name, buffer_text(&request)) != 200)
		abort();
	for (size_t at = 1; at + 3 <= size; at += 3)
		request.items[(data[at] << 8 | data[at + 1]) % request.count] = (char)data[at + 2];
	ask(calls[call].name, buffer_text(&request));
	request.count = 0;
	buffer_add(&request, data + 1, size - 1);
	ask(calls[call].name, buffer_text(&request));
	return 0;
}
