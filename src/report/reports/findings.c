#include "report/findings.h"
#include "report/sheet.h"

static bool run(const struct request *request, struct output *out, struct error *err)
{
	SCOPED(findings) struct findings findings = {0};
	if (!findings_find(request->model, request->range, &findings, err))
		return false;
	if (out->format == FORMAT_TEXT) {
		findings_write(&findings, request, SIZE_MAX, out);
		return true;
	}
	SCOPED(result) struct result *list = findings_list(request->model, &findings, request->path);
	sheet_write(&(struct sheet){list}, out);
	return true;
}

const struct report findings_report = {.help = "what is wrong: hogs, queues, locks, disks, faults, leaks and storms",
                                       .run = run};
