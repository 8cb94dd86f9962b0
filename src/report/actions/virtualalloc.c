#include "report/allocation_totals.h"

static bool run(const struct action_request *request, struct output *out, struct error *err)
{
	action_expect(request, EVENT_vm_change, "VIRT_ALLOC");
	return allocation_totals_write(request, "vm", "mremap", out, err);
}

const struct action virtualalloc_action = {"virtualalloc", "ranges from mmap, mremap and brk", allocation_options,
                                           .run = run};
