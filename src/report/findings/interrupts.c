// Interrupt handlers that keep a CPU from everything else for too long.
#include "report/filter.h"
#include "report/findings/finder.h"

// Timers run inside an interrupt whose own time leaves them out, so each stretch counts once.
#define LONG \
	"duration_ns >= 1000000 AND (kind IN ('irq', 'nmi', 'hrtimer') OR (kind <> 'work' AND duration_ns >= 5000000))"

// A hypervisor that takes the CPU away makes any handler look long now and then.
enum {
	FEWEST_RUNS = 3,
	RAREST_RUNS = 100,
	MOST_TRIED = 8
};

static bool add_handler(struct finder *finder, const struct result *handlers, size_t row)
{
	static const char *const keys[] = {"kind", "name", "function"};
	SCOPED(buffer) struct buffer where = {0};
	for (size_t i = 0; i < COUNT_OF(keys); i++)
		filter_add_text(&where, keys[i], sheet_text(handlers, row, keys[i]).text);
	struct range range = finder_span(finder, handlers, row);
	SCOPED(result) struct result *all = NULL;
	if (!finder_first(finder, (struct selection){"interrupts", range, buffer_text(&where)}, NULL, "count", &all))
		return false;
	int64_t count = sheet_integer(handlers, row, "count"), runs = sheet_integer(all, 0, "count");
	if (count * RAREST_RUNS < runs)
		return true;
	struct finding *finding = finder_add(finder, (struct finding){"long_interrupt", range, .command = "report",
	                                                              .table = "interrupts", .graph = "duration"});
	finding->where = EXCHANGE(where, (struct buffer){0});
	const char *function = sheet_text(handlers, row, "function").text,
	           *name = sheet_text(handlers, row, "name").text;
	const char *kind = sheet_text(handlers, row, "kind").text;
	buffer_printf(&finding->title, "Long interrupt handler: %s", function ? function : name ? name : kind);
	buffer_printf(&finding->evidence, "%s of its %s runs (%s%s%s) were long: %s in all, and the longest %s.",
	              format_count(count).text, format_count(runs).text, kind, name ? " " : "", name ? name : "",
	              format_duration(sheet_integer(handlers, row, "duration_ns")).text,
	              format_duration(sheet_integer(handlers, row, "longest_ns")).text);
	buffer_add_text(&finding->arguments, "interrupts --sort longest_ns");
	return true;
}

bool find_long_interrupts(struct finder *finder)
{
	struct pivot pivot = {{"interrupts", finder->range, LONG},
	                      "kind, name, function",
	                      "sum(duration_ns) as duration_ns, count, max(duration_ns) as longest_ns, "
	                      "min(time_ns) as from_ns, max(time_ns) as last_ns",
	                      .limit = MOST_TRIED};
	SCOPED(result) struct result *handlers = NULL;
	if (!pivot_run(finder->model, &pivot, &handlers, finder->err))
		return false;
	for (size_t row = 0; row < handlers->row_count && finder_has_room(finder, "long_interrupt"); row++)
		if (sheet_integer(handlers, row, "count") >= FEWEST_RUNS && !add_handler(finder, handlers, row))
			return false;
	return true;
}
