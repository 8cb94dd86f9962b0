// The table of counters, and graphs of levels against a loop over every row.
#include "query/levels.h"

#include "support/answers.h"

enum {
	END_NS = 1 << 30,
	PROCESSES = 40,
	MOST_BUCKETS = 200
};

static void a_reading_describes_a_time(void **state)
{
	(void)state;
	SCOPED(model)
	struct model *model = model_from_text("process pid=7\nprocess 100 origin=fork pid=8\n"
	                                      "counter 0 name=a value=1 unit=bytes process=1\n"
	                                      "counter 10 name=a value=2 unit=Hz cpu=0\n"
	                                      "counter 200 name=a value=3 unit=bytes process=2\n"
	                                      "counter 300 name=a value=4 unit=bytes process=1\n"
	                                      "process_end 500 process=2\n"
	                                      "counter 510 name=b value=5 process=2\n"
	                                      "tally 510 interval_ns=500 name=c value=6 change=2 unit=ns process=2\n"
	                                      "checkpoint 1000");
	assert_sql(model, "SELECT value, time_ns, start_ns, duration_ns, change, rate, rate_unit FROM counters",
	           "1|0|0|300|NULL|NULL|NULL\n2|10|10|990|NULL|NULL|NULL\n3|200|200|300|NULL|NULL|NULL\n"
	           "4|300|300|700|NULL|NULL|NULL\n5|500|500|0|NULL|NULL|NULL\n6|500|100|400|2|5000000|ns/s\n");
	assert_sql_in(model, 600, 700, "SELECT value, duration_ns FROM counters", "2|100\n4|100\n");
}

// Values of up to a terabyte, whose areas do not fit in 64 bits.
static struct model *draw_model(uint64_t *random)
{
	SCOPED(buffer) struct buffer text = {0};
	for (int process = 1; process <= PROCESSES; process++)
		buffer_printf(&text, "process pid=%d\n", process);
	for (int64_t time_ns = 1000; time_ns < END_NS; time_ns += (int64_t)(random_next(random) % 1000000))
		buffer_printf(&text, "counter %lld name=n%d value=%lld unit=bytes process=%d\n", (long long)time_ns,
		              (int)(random_next(random) % 2),
		              (long long)(random_next(random) >> (24 + random_next(random) % 40)),
		              1 + (int)(random_next(random) % PROCESSES));
	buffer_printf(&text, "checkpoint %d", END_NS);
	return model_from_text(buffer_text(&text));
}

static void check_levels(const struct level_index *index, const struct rows *rows, struct buckets buckets, uint32_t top)
{
	SCOPED(series_set) struct series_set set;
	levels_read(index, buckets, top, false, &set);
	assert_in_range(set.count, 0, top);
	static __int128_t areas[MOST_SERIES + 1][MOST_BUCKETS + 1];
	__int128_t by_pid[PROCESSES + 1] = {0};
	memset(areas, 0, sizeof(areas));
	uint32_t series_of[PROCESSES + 1];
	for (int pid = 0; pid <= PROCESSES; pid++)
		series_of[pid] = set.count;
	for (uint32_t i = 0; i < set.count; i++) {
		series_of[groups_step(level_index_groups(index), set.slots[i], 0).value] = i;
		assert_string_equal(level_index_unit(index, set.slots[i]), "bytes");
	}
	unsigned columns[] = {column_of(rows, "pid"), column_of(rows, "size"), column_of(rows, "start_ns"),
	                      column_of(rows, "duration_ns")};
	for (uint32_t row = 0; row < rows->count; row++) {
		int64_t pid = rows_get(rows, columns[0], row), value = rows_get(rows, columns[1], row);
		int64_t start_ns = rows_get(rows, columns[2], row), end_ns = start_ns + rows_get(rows, columns[3], row);
		for (uint32_t i = 0; i < buckets.count; i++) {
			int64_t from_ns = (buckets.first + i) << buckets.shift,
			        to_ns = from_ns + (1LL << buckets.shift);
			__int128_t area = (__int128_t)value * MAX(MIN(end_ns, to_ns) - MAX(start_ns, from_ns), 0);
			areas[series_of[pid]][i] += area;
			by_pid[pid] += area;
		}
	}
	for (uint32_t i = 0; i < buckets.count; i++) {
		int64_t from_ns = (buckets.first + i) << buckets.shift;
		int64_t length_ns = MAX(MIN(from_ns + (1LL << buckets.shift), END_NS) - from_ns, 1);
		for (uint32_t series = 0; series <= set.count; series++) {
			int64_t drawn = series < set.count ? set.values[series * buckets.count + i]
			                : set.other        ? set.other[i]
			                                   : 0;
			assert_int_equal(MAX(drawn, 0), (areas[series][i] * LEVEL_SCALE + length_ns - 1) / length_ns);
		}
	}
	for (int a = 1; a <= PROCESSES; a++)
		for (int b = 1; b <= PROCESSES; b++)
			assert_true(series_of[a] >= series_of[b] || by_pid[a] >= by_pid[b]);
}

static void levels_equal_brute_force(void **state)
{
	(void)state;
	uint64_t random = 11;
	SCOPED(model) struct model *model = draw_model(&random);
	SCOPED(rows) struct rows rows = rows_of(model, "counters", (struct range){0});
	SCOPED(level_index) struct level_index *index = NULL;
	struct error err;
	assert_true(level_index_create(&rows, "pid", "level(value)", &index, &err));
	for (int round = 0; round < 150; round++) {
		int64_t length_ns = (2LL * END_NS >> random_next(&random) % 31) + 1;
		int64_t from_ns = (int64_t)(random_next(&random) % END_NS) - length_ns / 2;
		struct buckets buckets = buckets_over((struct range){MAX(from_ns, 0), from_ns + length_ns},
		                                      1 + random_next(&random) % MOST_BUCKETS);
		check_levels(index, &rows, buckets, 1 + random_next(&random) % MOST_SERIES);
	}
}

static void small_fractions_show(void **state)
{
	(void)state;
	// The bits are those of 2^-20.
	SCOPED(model)
	struct model *model = model_from_text("counter 0 name=a value=0 real=0x3eb0000000000000\ncheckpoint 16");
	SCOPED(rows) struct rows rows = rows_of(model, "counters", (struct range){0});
	SCOPED(level_index) struct level_index *index = NULL;
	assert_true(level_index_create(&rows, NULL, "level(value)", &index, &(struct error){0}));
	SCOPED(series_set) struct series_set set;
	levels_read(index, (struct buckets){0, 1, 4}, 1, false, &set);
	assert_float_equal((double)set.values[0] / (double)level_index_scale(index) * 0x1p20, 1, 1e-6);
}

static void a_line_begins_at_its_first_reading(void **state)
{
	(void)state;
	SCOPED(model) struct model *model = model_from_text("counter 12 name=a value=8\ncheckpoint 32");
	SCOPED(rows) struct rows rows = rows_of(model, "counters", (struct range){0});
	SCOPED(level_index) struct level_index *index = NULL;
	assert_true(level_index_create(&rows, NULL, "level(value)", &index, &(struct error){0}));
	for (int apart = 0; apart < 2; apart++) {
		SCOPED(series_set) struct series_set set;
		levels_read(index, (struct buckets){0, 2, 4}, 1, apart, &set);
		assert_float_equal((double)set.values[0] / level_index_scale(index), apart ? 8 : 2, 1e-6);
	}
}

static void lifetimes_are_counted(void **state)
{
	(void)state;
	SCOPED(model)
	struct model *model = model_from_text("process origin=existing\nprocess 24 origin=fork\n"
	                                      "process_end 32 process=1\nprocess_end 48 process=2\ncheckpoint 64");
	SCOPED(rows) struct rows rows = rows_of(model, "processes", (struct range){0});
	SCOPED(level_index) struct level_index *index = NULL;
	struct error err;
	assert_false(level_index_create(&rows, NULL, "level(process)", &index, &err));
	assert_false(level_index_create(&rows, NULL, "level(count", &index, &err));
	assert_true(level_index_create(&rows, NULL, "level(count)", &index, &err));
	SCOPED(series_set) struct series_set set;
	levels_read(index, (struct buckets){0, 4, 4}, 1, false, &set);
	assert_memory_equal(set.values, ((int64_t[]){1000, 1500, 1000, MISSING}), 4 * sizeof(int64_t));
	assert_null(set.other);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(a_reading_describes_a_time), cmocka_unit_test(levels_equal_brute_force),
	        cmocka_unit_test(small_fractions_show),       cmocka_unit_test(a_line_begins_at_its_first_reading),
	        cmocka_unit_test(lifetimes_are_counted),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
