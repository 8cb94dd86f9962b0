#include "model/disk_load.h"
#include "query/places.h"
#include "support/answers.h"

#define REQUEST " is_request=1 issued=1 "

static void times_and_load_come_from_the_requests(void **state)
{
	(void)state;
	SCOPED(model)
	struct model *model = model_from_text(
	        "disk_io 300 duration_ns=100 queue_ns=20" REQUEST "disk=a offset=8 size=4 path=/y\n"
	        "disk_io 400 duration_ns=300 queue_ns=50" REQUEST "disk=a offset=0 size=8 path=/x\n"
	        "disk_io 450 duration_ns=200 queue_ns=0" REQUEST "disk=b offset=12 size=4\n"
	        "disk_io 500 duration_ns=150 queue_ns=10" REQUEST "disk=a offset=8 size=4 path=/x\n"
	        "disk_io 800 duration_ns=200 queue_ns=5" REQUEST "disk=a offset=99 size=4 end_unseen=1\n"
	        "disk_io 900 duration_ns=50 queue_ns=10" REQUEST "disk=a size=0\n"
	        "disk_io 1000 duration_ns=70 is_request=1 unfinished=1 disk=a offset=0 size=4\n"
	        "disk_io 1000 duration_ns=70 unfinished=1 disk=dm-0 offset=0 size=4\n"
	        "checkpoint 1000");
	assert_sql(model,
	           "SELECT time_ns, duration_ns, queue_ns, service_ns, busy_ns, queue_depth, sequential FROM disk_io",
	           "200|100|20|80|0|1|1\n"
	           "100|300|50|250|250|0|0\n"
	           "250|200|0|200|200|0|0\n"
	           "350|150|10|140|100|1|1\n"
	           "600|NULL|5|NULL|NULL|0|0\n"
	           "850|50|10|40|40|0|NULL\n"
	           "930|70|70|NULL|NULL|NULL|NULL\n");
	assert_sql_in(model, 380, 420, "SELECT disk, sum(busy_ns) FROM disk_io GROUP BY 1", "a|40\nb|40\n");
}

enum {
	COUNT = 60,
	DISKS = 2
};

static int64_t count_outstanding(const struct disk_request *requests, uint32_t disk, int64_t time_ns)
{
	int64_t count = 0;
	for (const struct disk_request *each = requests; each < requests + COUNT; each++)
		count += each->disk == disk && each->issue_ns <= time_ns && time_ns < each->end_ns;
	return count;
}

static void busy_time_is_when_anything_was_outstanding(void **state)
{
	(void)state;
	for (uint64_t seed = 1; seed <= 50; seed++) {
		uint64_t random = seed;
		struct disk_request requests[COUNT];
		int64_t end_ns = 100L * COUNT, busy_ns[DISKS] = {0};
		// No two are issued at the same time.
		for (int i = 0; i < COUNT; i++) {
			end_ns += (int64_t)(random_next(&random) % (2 * COUNT));
			int64_t issue_ns = (end_ns / COUNT - 1 - (int64_t)(random_next(&random) % 5)) * COUNT + i;
			requests[i] = (struct disk_request){issue_ns, end_ns, .disk = random_next(&random) % DISKS};
		}
		disk_load_find(requests, COUNT);
		for (const struct disk_request *each = requests; each < requests + COUNT; each++) {
			assert_int_equal(each->depth, count_outstanding(requests, each->disk, each->issue_ns) - 1);
			busy_ns[each->disk] += each->busy_ns;
		}
		for (uint32_t disk = 0; disk < DISKS; disk++) {
			for (int64_t time_ns = 0; time_ns < end_ns; time_ns++)
				busy_ns[disk] -= count_outstanding(requests, disk, time_ns) > 0;
			assert_int_equal(busy_ns[disk], 0);
		}
	}
}

static void places_keep_their_order_and_their_band(void **state)
{
	(void)state;
	for (uint64_t seed = 1; seed <= 200; seed++) {
		uint64_t random = seed;
		SCOPED(vec) struct points points = {0};
		for (uint64_t i = 0; i < seed % 40; i++) {
			uint64_t value = random_next(&random);
			vec_push(&points, (struct point){.value = value % 9 ? (int64_t)(value >> value % 64) : MISSING,
			                                 .band = (int64_t)(random_next(&random) % 3)});
		}
		SCOPED(place_axis) struct place_axis axis = {0};
		places_lay_out(&points, 5, &axis);
		assert_true(axis.ticks.count <= 6);
		const struct point *last = NULL;
		VEC_FOR(point, &points) {
			assert_true(point->level < PLACE_LEVELS);
			assert_int_equal(axis.bands.items[point->level * axis.bands.count / PLACE_LEVELS], point->band);
			if (point->value == MISSING)
				continue;
			assert_true(!last || last->level <= point->level);
			assert_true(!last || last->band != point->band || last->value <= point->value);
			last = point;
		}
	}
}

static void a_far_request_does_not_flatten_a_file(void **state)
{
	(void)state;
	SCOPED(vec) struct points points = {0};
	vec_push(&points, (struct point){.value = 0});
	for (int64_t page = 0; page <= 1000; page++)
		vec_push(&points, (struct point){.value = (1L << 40) + page * 4096});
	SCOPED(place_axis) struct place_axis axis = {0};
	places_lay_out(&points, 5, &axis);
	uint32_t low = points.items[1].level, middle = points.items[501].level, high = points.items[1001].level;
	assert_true(high - low > PLACE_LEVELS * 3 / 4 && low - points.items[0].level > PLACE_LEVELS / 50);
	assert_in_range(middle, (low + high) / 2 - 1, (low + high) / 2 + 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(times_and_load_come_from_the_requests),
	        cmocka_unit_test(busy_time_is_when_anything_was_outstanding),
	        cmocka_unit_test(places_keep_their_order_and_their_band),
	        cmocka_unit_test(a_far_request_does_not_flatten_a_file),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
