// Disks that are slow or always busy, and programs that make them jump about.
#include "report/filter.h"
#include "report/findings/finder.h"
#include "report/shares.h"

#define SCATTERED "sequential = 0 AND size <= 65536 AND op IN ('read', 'write') AND kind <> 'write-back'"

enum {
	SLOW_NS = 50 * NS_PER_MS,
	LEAST_SLOW_NS = 250 * NS_PER_MS, // of such requests together
	FEWEST_SCATTERED = 200,
	LEAST_SCATTERED_PERCENT = 75,
};

static struct finding *add_disk(struct finder *finder, const char *kind, struct range range, const char *disk)
{
	struct finding *finding =
	        finder_add(finder, (struct finding){kind, range, .command = "report", .table = "disk_io"});
	filter_add_text(&finding->where, "disk", disk);
	buffer_add_text(&finding->arguments, "disk --where");
	shell_add_phrase(&finding->arguments, string_in(&finding->where));
	return finding;
}

static bool add_main_user(struct finder *finder, struct finding *finding)
{
	struct selection from = {"disk_io", finding->range, buffer_text(&finding->where)};
	SCOPED(result) struct result *top = NULL;
	if (!finder_first(finder, from, "process, op, path", "sum(busy_ns) as busy_ns", &top))
		return false;
	buffer_printf(&finding->evidence, " %d%% of its time went to the operation '%s' of %s",
	              percent_of(sheet_integer(top, 0, "busy_ns"), shares_total(top, "busy_ns")), first_text(top, "op"),
	              first_text(top, "process"));
	if (sheet_text(top, 0, "path").text)
		buffer_printf(&finding->evidence, " on %s", first_text(top, "path"));
	buffer_add_char(&finding->evidence, '.');
	return true;
}

static bool add_saturated(struct finder *finder, const struct burst *burst)
{
	const char *disk = model_text(finder->model, burst->key).text;
	struct finding *finding = add_disk(finder, "saturated_disk", burst->range, disk);
	finding->graph = "process";
	SCOPED(result) struct result *all = NULL;
	if (!finder_first(finder, (struct selection){"disk_io", burst->range, buffer_text(&finding->where)}, NULL,
	                  "distinct(request) as count, sum(size) as size, median(duration_ns) as usual_ns", &all))
		return false;
	buffer_printf(&finding->title, "Saturated disk: %s", disk);
	buffer_printf(&finding->evidence, "It was busy %d%% of %s, with %s requests (%s) that took %s at the median.",
	              percent_of(burst->amount, length_of(burst->range)), format_duration(length_of(burst->range)).text,
	              format_count(sheet_integer(all, 0, "count")).text,
	              format_size(sheet_integer(all, 0, "size")).text,
	              format_duration(sheet_integer(all, 0, "usual_ns")).text);
	return add_main_user(finder, finding);
}

// A request that only stood behind many others says nothing about the disk, so what counts is its time at the front.
static bool find_slow_requests(struct finder *finder)
{
	SCOPED(mem) char *where = mem_printf("busy_ns >= %d AND disk IS NOT NULL", SLOW_NS);
	struct pivot pivot = {{"disk_io", finder->range, where},
	                      "disk",
	                      "sum(busy_ns) as busy_ns, count, max(busy_ns) as longest_ns, min(time_ns) as from_ns, "
	                      "max(time_ns) as last_ns",
	                      .limit = MOST_OF_A_KIND};
	SCOPED(result) struct result *disks = NULL;
	if (!pivot_run(finder->model, &pivot, &disks, finder->err))
		return false;
	for (size_t row = 0; row < disks->row_count && sheet_integer(disks, row, "busy_ns") >= LEAST_SLOW_NS; row++) {
		const char *disk = sheet_text(disks, row, "disk").text;
		struct finding *finding = add_disk(finder, "slow_disk", finder_span(finder, disks, row), disk);
		finding->graph = "latency";
		buffer_printf(&finding->title, "Slow disk: %s", disk);
		buffer_printf(&finding->evidence,
		              "Requests that held it for %s or more: %s, for %s in all; the longest, %s.",
		              format_duration(SLOW_NS).text, format_count(sheet_integer(disks, row, "count")).text,
		              format_duration(sheet_integer(disks, row, "busy_ns")).text,
		              format_duration(sheet_integer(disks, row, "longest_ns")).text);
		if (!add_main_user(finder, finding))
			return false;
	}
	return true;
}

bool find_slow_disks(struct finder *finder)
{
	struct burst_query query = {"disk", "sum(busy_ns)", NS_PER_S * 8 / 10, NS_PER_S / 2};
	SCOPED(vec) struct bursts bursts = {0};
	if (!find_slow_requests(finder) || !finder_bursts(finder, "disk_io", NULL, &query, &bursts))
		return false;
	VEC_FOR(burst, &bursts)
		if (burst->key > 0 && finder_has_room(finder, "saturated_disk") && !add_saturated(finder, burst))
			return false;
	return true;
}

static bool add_random(struct finder *finder, const struct burst *burst)
{
	SCOPED(mem) char *own = mem_printf("process_key = %u", burst_process(burst));
	SCOPED(mem) char *scattered = mem_printf("%s AND " SCATTERED, own);
	SCOPED(result) struct result *all = NULL, *top = NULL;
	if (!finder_first(finder, (struct selection){"disk_io", burst->range, own}, NULL, "count", &all) ||
	    !finder_first(finder, (struct selection){"disk_io", burst->range, scattered}, "path",
	                  "sum(duration_ns) as duration_ns, count, sum(size) as size", &top))
		return false;
	int64_t count = shares_total(top, "count");
	int percent = percent_of(count, sheet_integer(all, 0, "count"));
	if (count < FEWEST_SCATTERED || percent < LEAST_SCATTERED_PERCENT)
		return true;
	struct finding *finding =
	        finder_add(finder, (struct finding){"random_io", burst->range, burst_process(burst),
	                                            .command = "report", .table = "disk_io", .graph = "offset"});
	buffer_printf(&finding->title, "Random I/O: %s", process_name(finder->model, burst->key));
	buffer_printf(&finding->evidence,
	              "%s requests of %s on average, %d%% of its own, jumped about the disk and took %s",
	              format_count(count).text, format_size(shares_total(top, "size") / count).text, percent,
	              format_duration(burst->amount).text);
	if (sheet_text(top, 0, "path").text)
		buffer_printf(&finding->evidence, "; %s of them were for %s",
		              format_count(sheet_integer(top, 0, "count")).text, first_text(top, "path"));
	buffer_add_char(&finding->evidence, '.');
	buffer_printf(&finding->arguments, "disk --pid %d", model_process(finder->model, finding->process)->pid);
	return true;
}

bool find_random_io(struct finder *finder)
{
	struct burst_query query = {"process_key", "sum(duration_ns)", NS_PER_S / 5, NS_PER_S / 10};
	SCOPED(vec) struct bursts bursts = {0};
	if (!finder_bursts(finder, "disk_io", SCATTERED, &query, &bursts))
		return false;
	VEC_FOR(burst, &bursts)
		if (burst_process(burst) && finder_has_room(finder, "random_io") && !add_random(finder, burst))
			return false;
	return true;
}
