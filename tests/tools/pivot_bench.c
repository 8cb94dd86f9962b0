// Times the pivot table on the `switches` table of a simulated trace, with its columns in memory.
//
//     pivot_bench ROWS [--csv FILE] [--trace FILE] [--runs N] [--threads N] [--group COLUMNS]
//
// It makes a trace with about ROWS rows, runs `--group pid,cpu --show sum(run_ns)` once to load the columns, and then
// times it N times (21 unless told). It prints one line:
//
//     rows=10000123 groups=4001 total=123456789 median_ns=3100000 least_ns=3000000
//
// where `total` is the sum over all groups, to check a peer's answer against. --csv writes the same rows, with the
// header `pid,cpu,run_ns` and nothing for NULL, for a peer to run `SELECT pid, cpu, sum(run_ns) ... GROUP BY 1, 2`.
// --trace keeps the trace, which has about two scheduler events for each row.
#include <fcntl.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>
#include <time.h>

#include "base/units.h"
#include "query/pivot.h"
#include "support/simulation.h"
#include "support/trace_text.h"
#include "support/unit.h"

struct settings {
	const char *csv_path, *trace_path, *group;
	unsigned run_count;
	struct simulation_options simulation;
};

static bool parse_settings(int count, char **arguments, struct settings *settings, struct error *err)
{
	static const struct option options[] = {{"csv", 1, NULL, 'c'},   {"trace", 1, NULL, 't'},
	                                        {"runs", 1, NULL, 'r'},  {"threads", 1, NULL, 'n'},
	                                        {"group", 1, NULL, 'g'}, {0}};
	for (int option; (option = getopt_long(count, arguments, "", options, NULL)) != -1;) {
		if (option == 'c')
			settings->csv_path = optarg;
		else if (option == 't')
			settings->trace_path = optarg;
		else if (option == 'g')
			settings->group = optarg;
		else if (option == 'r')
			settings->run_count = strtoul(optarg, NULL, 10);
		else if (option == 'n')
			settings->simulation.thread_count = strtoul(optarg, NULL, 10);
		else
			return fail(err, "unknown option");
	}
	if (optind + 1 != count || !settings->run_count || !settings->simulation.thread_count)
		return fail(err, "usage: ROWS [--csv FILE] [--trace FILE] [--runs N] [--threads N] [--group COLUMNS]");
	settings->simulation.event_count = (uint64_t)(strtod(arguments[optind], NULL) * 2.04);
	return true;
}

static bool write_csv(struct model *model, const char *path, struct error *err)
{
	SCOPED(result) struct result *rows = NULL;
	if (!pivot_run(model, &(struct pivot){{"switches"}, .show = "pid,cpu,run_ns"}, &rows, err))
		return false;
	FILE *file = fopen(path, "we");
	if (!file)
		return fail_os(err, "creating %s", path);
	fputs("pid,cpu,run_ns\n", file);
	for (size_t row = 0; row < rows->row_count; row++) {
		for (size_t column = 0; column < 3; column++) {
			struct value value = result_get(rows, row, column);
			if (value.kind)
				fprintf(file, "%" PRId64, value.integer);
			putc_unlocked(",,\n"[column], file);
		}
	}
	return !fclose(file) || fail_os(err, "writing %s", path);
}

static int64_t clock_ns(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * NS_PER_S + now.tv_nsec;
}

static int compare_times(const void *a, const void *b)
{
	return COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

static bool time_pivot(struct model *model, const struct settings *settings, struct error *err)
{
	struct pivot pivot = {{"switches"}, settings->group, "sum(run_ns)"};
	SCOPED(result) struct result *first = NULL;
	SCOPED(rows) struct rows rows = {0};
	const struct table_decl *decl;
	if (!pivot_run(model, &pivot, &first, err) || !table_decl_find("switches", &decl, err) ||
	    !select_rows(model, decl, &pivot.from, 0, &rows, err))
		return false;
	SCOPED(vec) VEC(int64_t) times = {0};
	while (times.count < settings->run_count) {
		int64_t start_ns = clock_ns();
		struct result *result;
		if (!pivot_run(model, &pivot, &result, err))
			return false;
		result_free(result);
		vec_push(&times, clock_ns() - start_ns);
	}
	vec_sort(&times, compare_times);
	printf("rows=%" PRIu32 " groups=%zu total=%" PRId64 " median_ns=%" PRId64 " least_ns=%" PRId64 "\n", rows.count,
	       first->row_count, first->columns.items[first->columns.count - 1].total.integer,
	       times.items[times.count / 2], times.items[0]);
	return true;
}

static bool run(const struct settings *settings, struct error *err)
{
	const char *path = settings->trace_path;
	SCOPED(fd) int fd = path ? open(path, O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0644) : memory_file(NULL, 0);
	if (fd < 0)
		return fail_os(err, "creating %s", path);
	SCOPED(vec) struct books books = {0};
	if (!simulation_write(&settings->simulation, fd, &books, err))
		return false;
	SCOPED(model) struct model *model = model_from_file(MOVE_FD(fd), (struct range){0});
	return time_pivot(model, settings, err) && (!settings->csv_path || write_csv(model, settings->csv_path, err));
}

int main(int count, char **arguments)
{
	struct settings settings = {
	        .group = "pid,cpu", .run_count = 21, .simulation = {.seed = 1, .cpu_count = 8, .thread_count = 400}};
	struct error err;
	if (parse_settings(count, arguments, &settings, &err) && run(&settings, &err))
		return 0;
	fprintf(stderr, "pivot_bench: %s\n", err.text);
	return 1;
}
