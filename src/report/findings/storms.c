// Things that are harmless one at a time: page faults, retransmits and brief processes.
#include "report/filter.h"
#include "report/findings/finder.h"
#include "report/shares.h"

#define BRIEF "end_ns - start_ns < 100000000 AND (exit_code IS NOT NULL OR signal IS NOT NULL)"

enum {
	FEWEST_RETRANSMITS = 5
};

// Hard faults are a storm by their number on a fast disk, and by their time on a slow one.
static const struct fault_rule {
	const char *where, *what;
	struct burst_query query;
	int64_t fewest;
} fault_rules[] = {
        {"hard = 1", "hard", {"process_key", "count", 500, 500}},
        {"hard = 1", "hard", {"process_key", "sum(duration_ns)", NS_PER_S * 3 / 10, NS_PER_S / 4}, 20},
        {"hard = 0", "minor", {"process_key", "count", 50000, 100000}},
};

static bool has_fault_storm(const struct finder *finder, uint32_t process)
{
	VEC_FOR(finding, finder->findings)
		if (finding->process == process && !strcmp(finding->kind, "fault_storm"))
			return true;
	return false;
}

static bool add_fault_storm(struct finder *finder, const struct fault_rule *rule, const struct burst *burst)
{
	SCOPED(mem) char *where = mem_printf("process_key = %u AND %s", burst_process(burst), rule->where);
	SCOPED(result) struct result *top = NULL;
	if (!finder_first(finder, (struct selection){"faults", burst->range, where}, "path, kind",
	                  "sum(duration_ns) as duration_ns, count", &top))
		return false;
	if (shares_total(top, "count") < rule->fewest)
		return true;
	struct finding *finding =
	        finder_add(finder, (struct finding){"fault_storm", burst->range, burst_process(burst),
	                                            .command = "report", .table = "faults", .graph = "time"});
	buffer_printf(&finding->title, "Fault storm: %s", process_name(finder->model, burst->key));
	buffer_printf(&finding->evidence, "%s %s page faults in %s held it up for %s; %s of them were in ",
	              format_count(shares_total(top, "count")).text, rule->what,
	              format_duration(length_of(burst->range)).text,
	              format_duration(shares_total(top, "duration_ns")).text,
	              format_count(sheet_integer(top, 0, "count")).text);
	bool has_path = sheet_text(top, 0, "path").text;
	buffer_printf(&finding->evidence, has_path ? "%s." : "%s pages.", first_text(top, has_path ? "path" : "kind"));
	buffer_printf(&finding->arguments, "faults --pid %d", model_process(finder->model, finding->process)->pid);
	return true;
}

bool find_fault_storms(struct finder *finder)
{
	for (const struct fault_rule *rule = fault_rules; rule < fault_rules + COUNT_OF(fault_rules); rule++) {
		SCOPED(vec) struct bursts bursts = {0};
		if (!finder_bursts(finder, "faults", rule->where, &rule->query, &bursts))
			return false;
		VEC_FOR(burst, &bursts)
			if (burst_process(burst) && finder_has_room(finder, "fault_storm") &&
			    !has_fault_storm(finder, burst_process(burst)) && !add_fault_storm(finder, rule, burst))
				return false;
	}
	return true;
}

static bool add_retransmits(struct finder *finder, const struct result *hosts, size_t row)
{
	struct range range = finder_span(finder, hosts, row);
	const char *host = sheet_text(hosts, row, "remote_host").text;
	SCOPED(buffer) struct buffer own = {0};
	filter_add_text(&own, "remote_host", host);
	SCOPED(mem) char *sent = mem_printf("%s AND op = 'send' AND protocol = 'tcp'", buffer_text(&own));
	SCOPED(mem) char *resent = mem_printf("%s AND op = 'retransmit'", buffer_text(&own));
	SCOPED(result) struct result *sends = NULL, *top = NULL;
	if (!finder_first(finder, (struct selection){"network", range, sent}, NULL, "count, sum(size) as size",
	                  &sends) ||
	    !finder_first(finder, (struct selection){"network", range, resent}, "process", "count", &top))
		return false;
	// A call sends at least one segment, and a large one about one for each 1,500 bytes.
	int64_t count = sheet_integer(hosts, row, "count"), size = sheet_integer(sends, 0, "size");
	if (count * 100 < MAX(sheet_integer(sends, 0, "count"), size / 1500))
		return true;
	struct finding *finding = finder_add(finder, (struct finding){"retransmits", range, .command = "table",
	                                                              .table = "network", .graph = "troubles"});
	filter_add_text(&finding->where, "remote_host", host);
	buffer_printf(&finding->title, "Retransmits: to %s", host);
	buffer_printf(&finding->evidence,
	              "TCP had to send again %s times in %s, while %s were sent there; %s times for %s.",
	              format_count(count).text, format_duration(length_of(range)).text, format_size(size).text,
	              format_count(sheet_integer(top, 0, "count")).text, first_text(top, "process"));
	buffer_add_text(&finding->arguments, "network --group process,remote --show count --where");
	shell_add_phrase(&finding->arguments, string_of("op = 'retransmit'"));
	return true;
}

bool find_retransmits(struct finder *finder)
{
	struct pivot pivot = {{"network", finder->range, "op = 'retransmit' AND remote_host IS NOT NULL"},
	                      "remote_host",
	                      "count, min(time_ns) as from_ns, max(time_ns) as last_ns",
	                      .limit = MOST_OF_A_KIND};
	SCOPED(result) struct result *hosts = NULL;
	if (!pivot_run(finder->model, &pivot, &hosts, finder->err))
		return false;
	for (size_t row = 0; row < hosts->row_count; row++)
		if (sheet_integer(hosts, row, "count") >= FEWEST_RETRANSMITS && !add_retransmits(finder, hosts, row))
			return false;
	return true;
}

// The program that started the most of those that began in the range.
static uint32_t main_parent(const struct model *model, struct range range)
{
	SCOPED(mem) uint32_t *children = mem_zarray(model->processes.count, sizeof(*children));
	uint32_t parent = 0;
	VEC_FOR(process, &model->processes)
		if (process->origin == ORIGIN_FORK && process->creator && range_has(range, process->start_ns) &&
		    ++children[process->creator] > children[parent])
			parent = process->creator;
	return parent;
}

bool find_process_storms(struct finder *finder)
{
	SCOPED(vec) struct bursts bursts = {0};
	if (!finder_bursts(finder, "processes", BRIEF, &(struct burst_query){NULL, "count", 100, 200}, &bursts))
		return false;
	VEC_FOR(burst, &bursts) {
		SCOPED(result) struct result *top = NULL;
		if (!finder_first(finder, (struct selection){"processes", burst->range, BRIEF}, "process", "count",
		                  &top))
			return false;
		struct finding *finding =
		        finder_add(finder, (struct finding){"process_storm", burst->range, .command = "table",
		                                            .table = "processes", .graph = "lifetimes"});
		finding->process = main_parent(finder->model, burst->range);
		buffer_printf(&finding->title, "Storm of short processes: %s", first_text(top, "process"));
		buffer_printf(
		        &finding->evidence, "%s processes came and went in %s, %s of them %s. %s started the most.",
		        format_count(shares_total(top, "count")).text, format_duration(length_of(burst->range)).text,
		        format_count(sheet_integer(top, 0, "count")).text, first_text(top, "process"),
		        process_name(finder->model, finding->process));
		buffer_add_text(&finding->arguments, "processes --group process,origin");
	}
	return true;
}
