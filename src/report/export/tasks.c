#include "report/export/tasks.h"

#include "report/export/listing.h"

bool chosen_tasks_find(struct model *model, const char *where, struct chosen_tasks *tasks, struct error *err)
{
	static const char *const columns[] = {"thread_key"};
	SCOPED(listing) struct listing threads = {0};
	if (!where)
		return true;
	if (!listing_open(model, &(struct selection){"threads", .where = where}, columns, 1, &threads, err))
		return fail_while(err, "choosing from the table threads");
	tasks->threads = mem_zarray(model->threads.count, sizeof(bool));
	tasks->processes = mem_zarray(model->processes.count, sizeof(bool));
	for (uint32_t row = 0; row < threads.rows.count; row++) {
		uint32_t thread = listing_known(&threads, 0, row);
		tasks->threads[thread] = tasks->processes[model_thread(model, thread)->process] = true;
	}
	return threads.rows.count || fail_usage(err, "no thread of this trace passes the filters");
}
