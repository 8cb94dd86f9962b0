// SQL, and results as files.
#include <fcntl.h>
#include <sys/mman.h>

#include "base/file.h"
#include "base/units.h"
#include "query/sql.h"
#include "report/sheet.h"
#include "server/calls.h"
#include "server/json.h"

enum {
	USUAL_ROWS = 10000,
	MOST_ROWS = 100000,
	LARGEST_BYTES = 1 << 30
};

#define USE_THE_COMMANDS "narrow it down, or use 'wholetrace table' or 'wholetrace sql' with --format csv"

bool reply_with_csv(struct call *call, const struct result *result)
{
	if (result->row_count < result->full_row_count)
		return fail_usage(call->err, "%s rows are more than a spreadsheet takes: " USE_THE_COMMANDS,
		                  format_count((int64_t)result->full_row_count).text);
	// The file cannot grow, so a write beyond the limit fails and ends the job.
	SCOPED(fd) int fd = memfd_create("csv", MFD_CLOEXEC | MFD_ALLOW_SEALING);
	if (fd < 0 || ftruncate(fd, LARGEST_BYTES) || fcntl(fd, F_ADD_SEALS, F_SEAL_GROW))
		return fail_os(call->err, "making the file");
	SCOPED(output) struct output out = {fd, FORMAT_CSV, WIDTH_UNLIMITED};
	sheet_write(&(struct sheet){result}, &out);
	if (!output_finish(&out, call->err))
		return fail_usage(call->err, "the file would be over %s: " USE_THE_COMMANDS,
		                  format_size(LARGEST_BYTES).text);
	call->is_csv = true;
	vec_extend_to(call->out, lseek(fd, 0, SEEK_CUR));
	return file_read_at(fd, call->out->items, call->out->count, 0) || fail_os(call->err, "reading the file back");
}

static bool run_query(struct call *call, size_t most_rows, struct result **result_out)
{
	const char *query = call_text(call, call->request, "query");
	struct range range = call_range(call, call->request);
	return call_ok(call) && sql_run_limited(call->model, query, range,
	                                        (struct sql_limits){most_rows, LARGEST_BYTES}, result_out, call->err);
}

bool answer_sql(struct call *call)
{
	SCOPED(result) struct result *result = NULL;
	if (!run_query(call, call_integer(call, call->request, "limit", USUAL_ROWS, 1, MOST_ROWS), &result))
		return false;
	json_add_sheet(call->out, NULL, result);
	return true;
}

bool answer_sql_csv(struct call *call)
{
	SCOPED(result) struct result *result = NULL;
	return run_query(call, MOST_CSV_ROWS, &result) && reply_with_csv(call, result);
}
