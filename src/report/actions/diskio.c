#include <ctype.h>

#include "base/units.h"
#include "report/fields.h"
#include "report/intervals.h"
#include "report/sheet.h"

#define SUMS(prefix, filter) \
	"count(*) " filter " AS " prefix "count, coalesce(sum(size) " filter ", 0) AS " prefix "size, " \
	"coalesce(sum(service_ns) " filter ", 0) / 1000 AS " prefix "service, "

static const char summary_query[] = "SELECT " SUMS("all_", "") SUMS("r_", "FILTER (WHERE op = 'read')") SUMS(
        "w_",
        "FILTER (WHERE op = 'write')") "sum(duration_ns) / 1000 AS whole, coalesce(path, 'Unknown') AS file FROM disk_io GROUP BY path "
                                       "ORDER BY all_size DESC, file";

static const struct field summary[] = {
        {"Count", 8, "all_count"}, {"Size", 12, "all_size"}, {"SrvT", 10, "all_service"},
        {"R-Count", 8, "r_count"}, {"R-Size", 12, "r_size"}, {"R-SrvT", 10, "r_service"},
        {"W-Count", 8, "w_count"}, {"W-Size", 12, "w_size"}, {"W-SrvT", 10, "w_service"},
        {"IOTime", 10, "whole"},   {"Filename", 0, "file"},  {0},
};

// The other requests of a disk that were issued and completed before or after one.
struct overlap {
	int64_t end_ns;
	const char *disk;
	int32_t before_before, before_after, after_before, after_after;
};

// The rows are in the order of their starts.
static struct overlap *count_overlaps(const struct result *requests)
{
	struct overlap *all = mem_zarray(requests->row_count + 1, sizeof(*all));
	SCOPED(vec) VEC(struct overlap *) open = {0};
	for (size_t row = 0; row < requests->row_count; row++) {
		if (sheet_integer(requests, row, "merged"))
			continue;
		struct overlap *later = &all[row];
		*later = (struct overlap){sheet_integer(requests, row, "end_ns"),
		                          sheet_text(requests, row, "disk").text};
		int64_t start_ns = sheet_integer(requests, row, "time_ns");
		size_t kept = 0;
		for (size_t i = 0; i < open.count; i++) {
			struct overlap *earlier = open.items[i];
			if (earlier->end_ns <= start_ns)
				continue;
			open.items[kept++] = earlier;
			if (earlier->disk != later->disk || !later->end_ns)
				continue;
			bool in_order = earlier->end_ns <= later->end_ns;
			++*(in_order ? &later->before_before : &later->before_after);
			++*(in_order ? &earlier->after_after : &earlier->after_before);
		}
		open.count = kept;
		vec_push(&open, later);
	}
	return all;
}

static const struct field before_depths[] = {
        {"Start Time", 10, "time_ns"},
        {"End Time", 10, "end_ns", FIELD_END},
        {"IO Time", 10, "duration_ns"},
        {"Disk SrvT", 10, "service_ns"},
        {"IO Size", 10, "size", FIELD_HEX},
        {"Byte Offset", 14, "offset", FIELD_HEX},
        {"Pri", 6, "priority"},
        {0},
};
static const struct field after_depths[] = {PROCESS_FIELD, {"Disk", 7, "disk"}, {"Filename", 0, "path"}, {0}};

static void write_request(const struct result *requests, size_t row, const struct overlap *overlap, struct output *out)
{
	struct string op = sheet_text(requests, row, "op");
	SCOPED(mem) char *type = mem_strdup(op.text ? op.text : "unknown");
	*type = (char)toupper((unsigned char)*type);
	field_add_text(&out->pending, string_of(type), 7);
	fields_add_row(&(struct field_table){before_depths, requests}, row, &out->pending);
	int64_t depths[] = {overlap->before_before + overlap->before_after,
	                    overlap->before_after + overlap->after_after, overlap->before_before, overlap->before_after,
	                    overlap->after_before};
	for (size_t i = 0; i < COUNT_OF(depths); i++)
		field_add_integer(&out->pending, overlap->end_ns ? depths[i] : MISSING, 4);
	fields_write_row(&(struct field_table){after_depths, requests}, row, out);
}

static bool write_detail(const struct action_request *request, struct output *out, struct error *err)
{
	struct pivot pivot = {
	        {"disk_io"},
	        NULL,
	        "op, time_ns, end_ns, duration_ns, service_ns, size, offset, priority, process, pid, disk, path, merged",
	        "time_ns"};
	SCOPED(result) struct result *requests = NULL;
	if (!action_pivot(request, pivot, &requests, err))
		return false;
	SCOPED(mem) struct overlap *overlaps = count_overlaps(requests);
	action_start_part(out);
	fields_print(out, "QD/I - other requests under way when this one was issued\n"
	                  "QD/C - other requests under way when it completed\n"
	                  "IBCB - those issued before it and completed before it\n"
	                  "IBCA - those issued before it and completed after it\n"
	                  "IACB - those issued after it and completed before it\n");
	buffer_add_text(&out->pending, "IO Type");
	for (const struct field *field = before_depths; field->heading; field++)
		field_add_text(&out->pending, string_of(field->heading), field->width);
	buffer_add_text(&out->pending, ", QD/I, QD/C, IBCB, IBCA, IACB");
	fields_write_headings(after_depths, out);
	for (size_t row = 0; row < requests->row_count && !out->write_errno; row++)
		write_request(requests, row, &overlaps[row], out);
	return true;
}

static bool write_intervals(const struct action_request *request, bool counts, struct output *out, struct error *err)
{
	static const struct interval_query busy = {"disk_io", NULL, "disk", "sum(busy_ns)", "util", NS_PER_S};
	static const struct interval_query requests = {"disk_io", "NOT merged", "op", "count", "counts", NS_PER_S};
	SCOPED(intervals) struct intervals intervals = {0};
	if (!intervals_run(request, counts ? &requests : &busy, &intervals, err))
		return false;
	intervals_write(&intervals, counts ? "" : "Disk ", counts ? INTERVAL_AMOUNT : INTERVAL_USED, out);
	return true;
}

static bool run(const struct action_request *request, struct output *out, struct error *err)
{
	action_expect(request, EVENT_disk_io, "DISK_IO");
	bool sums = action_has(request, "summary"), counts = action_has(request, "counts");
	bool detail = action_has(request, "detail") || action_has(request, "overlap");
	bool busy = action_has(request, "util") || !(sums || counts || detail);
	return (!busy || write_intervals(request, false, out, err)) &&
	       (!counts || write_intervals(request, true, out, err)) &&
	       (!sums || action_write_sql(request, summary_query, summary, out, err)) &&
	       (!detail || write_detail(request, out, err));
}

static const struct action_option options[] = {
        ACTION_RANGE,
        {"util", "[SECONDS]", "each disk's busy time in each interval (the default; 1 s)"},
        {"counts", "[SECONDS]", "requests of each type in each interval"},
        {"summary", NULL, "by file"},
        {"detail", NULL, "every request, and how others overlap it"},
        {"overlap", NULL, "the same"},
        {0},
};

const struct action diskio_action = {"diskio", "block requests", options, .run = run};
