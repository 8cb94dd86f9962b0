#include "base/lifetimes.h"

#include "support/answers.h"

enum {
	SPACES = 2,
	ADDRESSES = 64,
	STEPS = 200
};

// What became of each byte that each step allocated.
struct bytes {
	uint32_t owners[SPACES][ADDRESSES];
	uint32_t freed_by[STEPS + 1][ADDRESSES];
	uint64_t allocated;
};

static void take_random_step(struct lifetimes *lifetimes, struct bytes *bytes, uint32_t step, uint64_t *seed)
{
	struct extent extent = {random_next(seed) % ADDRESSES, .space = random_next(seed) % SPACES};
	extent.size = random_next(seed) % MIN(ADDRESSES - extent.address + 1, 20);
	bool allocates = random_next(seed) % 2;
	const struct piece *found = lifetimes_find(lifetimes, extent.space, extent.address);
	assert_int_equal(found ? found->made_by : 0, bytes->owners[extent.space][extent.address]);
	(allocates ? lifetimes_allocate : lifetimes_free)(lifetimes, extent, step);
	for (uint64_t at = extent.address; at < extent.address + extent.size; at++)
		bytes->freed_by[EXCHANGE(bytes->owners[extent.space][at], allocates ? step : 0)][at] = step;
	bytes->allocated += allocates ? extent.size : 0;
}

static void pieces_agree_with_a_map_of_every_byte(void **state)
{
	(void)state;
	for (uint64_t round = 1; round <= 50; round++) {
		SCOPED(lifetimes) struct lifetimes lifetimes = {0};
		SCOPED(mem) struct bytes *bytes = mem_zalloc(sizeof(*bytes));
		uint64_t seed = round, total = 0;
		for (uint32_t step = 1; step <= STEPS; step++)
			take_random_step(&lifetimes, bytes, step, &seed);
		lifetimes_sort(&lifetimes);
		VEC_FOR(entry, &lifetimes.pieces) {
			const struct piece *piece = *entry;
			assert_true(piece->extent.size > 0);
			for (uint64_t i = 0; i < piece->extent.size; i++, total++)
				assert_int_equal(piece->freed_by,
				                 bytes->freed_by[piece->made_by][piece->extent.address + i]);
		}
		assert_int_equal(total, bytes->allocated);
	}
}

static void a_range_can_be_reused_before_munmap_returns(void **state)
{
	(void)state;
	SCOPED(model)
	struct model *model =
	        model_from_text("process pid=7\nthread process=1 tid=7\nthread process=1 tid=8\n"
	                        "vm_change 10 duration_ns=1 thread=2 op=mmap address=0x1000 size=4096\n"
	                        "vm_change 30 duration_ns=5 thread=3 op=mmap address=0x1000 size=4096\n"
	                        "vm_change 40 duration_ns=20 thread=2 op=munmap old_address=0x1000 old_size=4096\n"
	                        "checkpoint 100");
	assert_sql(model, "SELECT tid, time_ns, freed_ns, freed_by FROM vm", "7|10|20|munmap\n8|30|NULL|NULL\n");
	assert_sql_in(model, 50, 60, "SELECT tid FROM vm", "8\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(pieces_agree_with_a_map_of_every_byte),
	        cmocka_unit_test(a_range_can_be_reused_before_munmap_returns),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
