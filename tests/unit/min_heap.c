// The heap that merges runs.
#include "support/unit.h"

#include <stdlib.h>

#include "base/min_heap.h"

static void items_come_out_in_order(void **unused)
{
	(void)unused;
	unsigned seed = 1;
	for (size_t size = 0; size < 40; size++) {
		int items[40], sum = 0, last = 0;
		for (size_t i = 0; i < size; i++)
			sum += items[i] = rand_r(&seed) % 20;
		for (size_t at = size / 2; at--;)
			HEAP_SIFT_DOWN(items, size, at, a, b, a < b);
		for (size_t count = size; count;) {
			assert_true(items[0] >= last);
			sum -= last = items[0];
			items[0] = items[--count];
			HEAP_SIFT_DOWN(items, count, 0, a, b, a < b);
		}
		assert_int_equal(sum, 0);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {cmocka_unit_test(items_come_out_in_order)};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
