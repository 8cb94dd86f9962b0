#include "model/path/signs.h"

#include "base/parse.h"
#include "model/stacks.h"

// clang-format off
static const struct sign {
	uint8_t bits;
	const char *starts[12]; // of functions' names
} signs[] = {
	{SIGN_AWAITS_DISK, {"io_schedule", "blk_io_schedule", "wait_for_completion_io", "submit_bio_wait",
	                    "jbd2_log_wait_commit", "wait_transaction_locked", "xlog_wait_on_iclog", "xlog_cil_force",
	                    "wait_for_commit", "balance_dirty_pages", "wb_wait_for_completion"}},
	{SIGN_SLEEPS, {"do_nanosleep", "hrtimer_nanosleep"}},
	{SIGN_IN_FAULT, {"handle_mm_fault"}},
	{SIGN_DISK_DONE, {"bio_endio", "blk_update_request", "blk_mq_end_request", "blk_mq_complete_request",
	                  "blk_done_softirq", "blk_complete_reqs"}},
	{SIGN_PACKET, {"net_rx_action", "__netif_receive_skb", "netif_receive_skb"}},
};
// clang-format on

static uint8_t signs_of(const char *function)
{
	for (const struct sign *sign = signs; function && sign < signs + COUNT_OF(signs); sign++)
		for (const char *const *start = sign->starts; *start; start++)
			if (**start == *function && starts_with(function, *start))
				return sign->bits;
	return 0;
}

uint8_t *signs_read(const struct model *model)
{
	const struct stacks *stacks = model->stacks;
	SCOPED(mem) bool *is_kernel = mem_zarray(model->strings.all.count + 1, sizeof(bool));
	VEC_FOR(binary, &model->binaries)
		is_kernel[binary->name] |= binary->kind == CODE_KERNEL;
	SCOPED(mem) uint8_t *by_function = mem_zalloc(stacks->functions.count);
	for (size_t id = 0; id < stacks->functions.count; id++)
		if (is_kernel[stacks->functions.items[id].module])
			by_function[id] = signs_of(model_text(model, stacks->functions.items[id].name).text);
	SCOPED(mem) uint8_t *by_path = mem_zalloc(stacks->paths.count);
	for (size_t id = 1; id < stacks->paths.count; id++)
		by_path[id] = by_path[stacks->paths.items[id].parent] | by_function[stacks->paths.items[id].function];
	uint8_t *by_stack = mem_zalloc(stacks->all.count);
	for (size_t id = 0; id < stacks->all.count; id++)
		by_stack[id] = by_path[stacks->all.items[id].path];
	return by_stack;
}
