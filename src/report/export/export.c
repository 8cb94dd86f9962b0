// A redacted export is an ordinary export of a redacted copy of the trace, so no format sees what it must not write.
#include "report/export/export.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <sys/mman.h>

#include "base/fd_path.h"
#include "report/export/copy.h"
#include "report/export/formats.h"
#include "report/export/listing.h"
#include "report/export/profile.h"
#include "report/facts.h"
#include "report/filter.h"
#include "trace/merge.h"
#include "trace/start_time.h"

// The names after those of the formats are other words for them.
static const char *const names[] = {"pprof", "chrome",   "speedscope", "folded",
                                    "wtr",   "perfetto", "json",       "chrome-json"};

static const struct ending {
	const char *pattern;
	enum export_format format;
} endings[] = {
        {"*.speedscope", EXPORT_SPEEDSCOPE},
        {"*speedscope.json", EXPORT_SPEEDSCOPE},
        {"*.json", EXPORT_CHROME},
        {"*.pb", EXPORT_PPROF},
        {"*.pprof", EXPORT_PPROF},
        {"*.prof", EXPORT_PPROF},
        {"*.folded", EXPORT_FOLDED},
        {"*.collapsed", EXPORT_FOLDED},
        {"*.txt", EXPORT_FOLDED},
        {"*.wtr", EXPORT_WTR},
};

static bool choose_format(struct export_job *job, const char *typed, const char *path, struct error *err)
{
	job->compresses = path && !fnmatch("*.gz", path, FNM_CASEFOLD);
	unsigned index;
	if (typed) {
		if (!parse_choice("format", typed, names, COUNT_OF(names), &index, err))
			return false;
		job->format = index > EXPORT_WTR ? EXPORT_CHROME : index;
		return true;
	}
	SCOPED(mem) char *stem = path ? mem_printf("%.*s", (int)strlen(path) - 3 * job->compresses, path) : NULL;
	for (index = 0; stem && index < COUNT_OF(endings); index++)
		if (!fnmatch(endings[index].pattern, stem, FNM_CASEFOLD)) {
			job->format = endings[index].format;
			return true;
		}
	return fail_usage(err, "name the format with --to pprof, chrome, speedscope, folded or wtr");
}

static bool is_timeline(enum export_format format)
{
	return format == EXPORT_CHROME || format == EXPORT_WTR;
}

bool export_prepare(struct export_job *job, const char *typed_format, const char *output_path, struct error *err)
{
	if (!choose_format(job, typed_format, output_path, err))
		return false;
	const char *const *options = job->request.options;
	if (is_timeline(job->format) && (options[OPTION_OF] || options[OPTION_WAITS] || options[OPTION_BY]))
		return fail_usage(err,
		                  "--of, --waits and --by are for pprof, speedscope and folded: %s holds a timeline",
		                  names[job->format]);
	if (job->format == EXPORT_WTR && job->compresses)
		return fail_usage(err, "a trace is compressed already: leave out '.gz'");
	job->compresses |= job->format == EXPORT_PPROF;
	// The options that remain are those of folded stacks.
	struct request request = job->request;
	request.options[OPTION_FOLDED] = "";
	const struct report *flame;
	bool is_valid = report_prepare("flame", &request, FORMAT_TEXT, &flame, err);
	job->request.by = request.by;
	return is_valid;
}

static bool export_folded(const struct request *request, struct sink *sink, struct error *err)
{
	struct stack_measure measure;
	SCOPED(result) struct result *result = NULL;
	if (!stack_measure_choose(request, &measure, err) || !stack_measure_fold(request, &measure, &result, err))
		return false;
	for (size_t row = 0; row < result->row_count; row++) {
		stack_measure_add_line(&measure, result, row, &sink->pending);
		sink_drain(sink);
	}
	return result->row_count || fail_for_no_stacks(request, &measure, err);
}

static bool open_copy(struct model *model, const struct copy_options *options, struct trace **trace_out,
                      struct error *err)
{
	SCOPED(fd) int fd = memfd_create("export", MFD_CLOEXEC);
	if (fd < 0)
		return fail_os(err, "making room for a copy of the trace");
	return export_copy(model, options, fd, err) && trace_open(fd_path(fd).text, trace_out, err);
}

// The merge starts the trace at the range, and leaves out the stacks and names that nothing refers to any more.
static bool export_wtr(const struct export_job *job, const struct chosen_tasks *tasks, int fd, struct error *err)
{
	const struct request *request = &job->request;
	struct range range = request->range;
	struct copy_options options = {tasks, range.to_ns > request->model->end_ns ? 0 : range.to_ns, job->redacts};
	SCOPED(trace) struct trace *copy = NULL;
	SCOPED(facts) struct facts facts = {0};
	if (!facts_load(request->model, &facts, err) || !open_copy(request->model, &options, &copy, err))
		return false;
	SCOPED(mem) char *start = mem_printf("%" PRId64, facts_integer(&facts, FACT_START_SINCE_BOOT));
	int64_t start_ns = start_time_parse_since_boot(start);
	start_ns = MAX(start_ns, 0);
	struct merge_options cut = {start_ns + range.from_ns, options.to_ns ? start_ns + options.to_ns : 0,
	                            .keeps_allocations = true};
	return trace_merge(&(struct merge_source){copy, request->path}, 1, &cut, fd, &(struct merge_result){0}, err);
}

static bool write_foreign(const struct export_job *job, const struct request *request, const struct chosen_tasks *tasks,
                          int fd, struct error *err)
{
	static bool (*const writers[])(const struct request *, struct sink *,
	                               struct error *) = {[EXPORT_PPROF] = export_pprof,
	                                                  [EXPORT_SPEEDSCOPE] = export_speedscope,
	                                                  [EXPORT_FOLDED] = export_folded};
	SCOPED(sink) struct sink sink = sink_over(fd, job->compresses);
	return (job->format == EXPORT_CHROME ? export_chrome(request, tasks, &sink, err)
	                                     : writers[job->format](request, &sink, err)) &&
	       sink_finish(&sink, err);
}

// The filters speak of the trace as it is, and the copy has other words. But it has the same rows in the same order.
// So the rows that they choose get a flag there, which becomes the filter.
static bool carry_filter(struct request *request, struct model *redacted, struct error *err)
{
	struct stack_measure measure;
	SCOPED(listing) struct listing chosen = {0};
	const struct table_decl *decl;
	if (!stack_measure_choose(request, &measure, err) || !table_decl_find(measure.table, &decl, err) ||
	    !listing_open(request->model, &(struct selection){measure.table, request->range, request->where}, NULL, 0,
	                  &chosen, err))
		return false;
	struct table *table;
	if (!table_load(redacted, decl, 0, &table, err))
		return false;
	if (table->row_count != chosen.rows.table->row_count)
		return fail(err, "the filters cannot be applied with --redact: export to .wtr first, and filter that");
	struct store flags;
	store_init(&flags, STORE_CODES_8, table->row_count);
	for (uint32_t position = 0; position < chosen.rows.count; position++)
		store_set(&flags, rows_id(&chosen.rows, position), true);
	flags.code_count = 2;
	request->where = "is_exported";
	return table_add_values(redacted, decl, &(struct column_decl){"is_exported", TYPE_FLAG, .about = ""}, &flags,
	                        err);
}

bool export_run(const struct export_job *job, int fd, struct error *err)
{
	struct request request = job->request;
	SCOPED(buffer) struct buffer where = {0};
	SCOPED(chosen_tasks) struct chosen_tasks tasks = {0};
	if (!filter_build(&request, &where, err))
		return false;
	request.where = where.count ? buffer_text(&where) : NULL;
	if (is_timeline(job->format) && !chosen_tasks_find(request.model, request.where, &tasks, err))
		return false;
	if (job->format == EXPORT_WTR)
		return export_wtr(job, &tasks, fd, err);
	if (!job->redacts)
		return write_foreign(job, &request, &tasks, fd, err);

	SCOPED(model) struct model *redacted = NULL;
	struct trace *copy;
	if (!open_copy(request.model, &(struct copy_options){&(struct chosen_tasks){0}, .redacts = true}, &copy, err) ||
	    !model_adopt(copy, &(struct model_options){request.model->options.range}, &redacted, err) ||
	    (request.where && !is_timeline(job->format) && !carry_filter(&request, redacted, err)))
		return false;
	request.model = redacted;
	return write_foreign(job, &request, &tasks, fd, err);
}
