// The parts of the recorder that need no kernel.
#include "support/unit.h"

#include <sys/sysmacros.h>

#include "control/options.h"
#include "record/setup.h"

static void a_space_holds_what_was_mapped_last(void **unused)
{
	(void)unused;
	enum {
		SIZE = 64
	};
	struct binary binaries[3];
	for (uint64_t seed = 0; seed < 200; seed++) {
		uint64_t state = seed;
		struct mapping truth[SIZE] = {0};
		SCOPED(space) struct space space = {0};
		for (int step = 0; step < 30; step++) {
			uint64_t start = random_next(&state) % SIZE,
			         end = start + 1 + random_next(&state) % (SIZE - start);
			uint64_t bias = random_next(&state) % 2;
			struct mapping mapping = {start, end, start + 100 * bias, bias,
			                          &binaries[random_next(&state) % 3]};
			enum space_change expected = SPACE_SAME;
			for (uint64_t at = start; at < end; at++) {
				if (truth[at].binary != mapping.binary || truth[at].bias != bias)
					expected = MAX(expected, truth[at].binary ? SPACE_REPLACED : SPACE_GREW);
				truth[at] = mapping;
			}
			assert_int_equal(space_map(&space, mapping), expected);
			for (uint64_t at = 0; at < SIZE; at++) {
				const struct mapping *found = space_find(&space, at);
				assert_ptr_equal(found ? found->binary : NULL, truth[at].binary);
				assert_true(!found ||
				            (found->bias == truth[at].bias &&
				             found->offset - found->start == truth[at].offset - truth[at].start));
			}
		}
	}
}

struct fake_rings {
	struct probes probes;
	struct rings rings;
};

static void fake_rings_init(struct fake_rings *fake, unsigned cpu_count)
{
	fake->probes = (struct probes){.config = {.seal_secret = 77, .ring_bytes = 4096}, .cpu_count = cpu_count};
	size_t size = (sizeof(struct ring) + 4096 + RING_SLACK_BYTES) * cpu_count;
	fake->probes.rings = memset(mem_checked(aligned_alloc(_Alignof(struct ring), size)), 0, size);
	rings_init(&fake->rings, &fake->probes);
}

static void fake_rings_cleanup(struct fake_rings *fake)
{
	rings_cleanup(&fake->rings);
	free(fake->probes.rings);
}

// Reserves as a probe does, and returns the seal for the caller to store.
static uint64_t reserve(struct fake_rings *fake, unsigned cpu, uint32_t size, uint64_t time_ns, struct record **out)
{
	struct ring *ring = probes_ring(&fake->probes, cpu);
	assert_true(ring->head + size - ring->tail <= 4096);
	*out = (struct record *)(ring->data + ring->head % 4096);
	memset(*out, 0xee, size);
	(*out)->time_ns = time_ns;
	(*out)->tid = cpu;
	(*out)->detail = size;
	return seal_of(77, EXCHANGE(ring->head, ring->head + size), size, RECORD_SAMPLE);
}

static void rings_merge_in_time_order_over_many_laps(void **unused)
{
	(void)unused;
	SCOPED(fake_rings) struct fake_rings fake;
	fake_rings_init(&fake, 5);
	uint64_t state = 9, written_ns = 0, read_ns = 0;
	for (int pass = 0; pass < 2000; pass++) {
		for (uint64_t left = random_next(&state) % 12; left; left--) {
			struct record *record;
			uint32_t size = sizeof(*record) + random_next(&state) % 24 * 8;
			uint64_t seal = reserve(&fake, random_next(&state) % 5, size, ++written_ns, &record);
			record->seal = seal;
		}
		uint64_t held_back = random_next(&state) % 4,
		         horizon_ns = written_ns - MIN(held_back, written_ns - read_ns);
		rings_begin(&fake.rings, (int64_t)horizon_ns);
		for (struct ring_entry entry; rings_next(&fake.rings, &entry);)
			assert_true(entry.record->time_ns == ++read_ns && entry.record->tid == entry.cpu &&
			            entry.record->detail == entry.size_bytes && entry.kind == RECORD_SAMPLE);
		assert_int_equal(read_ns, horizon_ns);
	}
}

static void nothing_overtakes_an_unfinished_record(void **unused)
{
	(void)unused;
	SCOPED(fake_rings) struct fake_rings fake;
	fake_rings_init(&fake, 2);
	struct record *slow, *quick;
	struct ring_entry entry;
	uint64_t slow_seal = reserve(&fake, 0, 32, 1, &slow), quick_seal = reserve(&fake, 1, 32, 2, &quick);
	quick->seal = quick_seal;
	rings_begin(&fake.rings, 10);
	assert_true(!rings_next(&fake.rings, &entry) && fake.rings.stalled);
	slow->seal = slow_seal;
	rings_begin(&fake.rings, 10);
	assert_true(rings_next(&fake.rings, &entry) && entry.record == slow);
	assert_true(rings_next(&fake.rings, &entry) && entry.record == quick);
	assert_true(!rings_next(&fake.rings, &entry) && !fake.rings.stalled);
}

static void a_probe_that_read_the_clock_late_delays_no_other_record(void **unused)
{
	(void)unused;
	SCOPED(fake_rings) struct fake_rings fake;
	fake_rings_init(&fake, 2);
	const uint64_t written[][2] = {{0, 900}, {0, 10}, {0, 30}, {1, 20}}, expected_ns[] = {10, 10, 20, 30};
	for (size_t i = 0; i < COUNT_OF(written); i++) {
		struct record *record;
		uint64_t seal = reserve(&fake, written[i][0], 32, written[i][1], &record);
		record->seal = seal;
	}
	rings_begin(&fake.rings, 1000);
	struct ring_entry entry;
	for (size_t i = 0; i < COUNT_OF(expected_ns); i++)
		assert_true(rings_next(&fake.rings, &entry) && entry.record->time_ns == expected_ns[i]);
	assert_false(rings_next(&fake.rings, &entry));
}

// Reads a stack the way that the entry tells a probe to.
static bool probe_accepts(const struct learned_user *entry, const uint8_t *stack, uint64_t sp)
{
	uint8_t scratch[SCRATCH_BYTES];
	for (size_t i = 0; i < entry->segment_count; i++)
		memcpy(scratch + entry->segments[i].to, stack + entry->segments[i].from, entry->segments[i].bytes);
	uint64_t check = check_add(check_start(entry->key, entry->id), 0);
	for (size_t i = 0; i < entry->slot_count; i++) {
		uint64_t word;
		memcpy(&word, scratch + entry->slots[i] % SCRATCH_BYTES, sizeof(word));
		check = check_add(check, word - (entry->slots[i] & SLOT_RELATIVE ? sp : 0));
	}
	return check == entry->check;
}

static void a_lesson_watches_its_slots_and_nothing_else(void **unused)
{
	(void)unused;
	enum {
		WORDS = 40000
	};
	static uint64_t stack[WORDS];
	size_t planned = 0;
	for (uint64_t seed = 0; seed < 100; seed++) {
		uint64_t state = seed;
		struct user_state user = {.registers[USER_SP] = 0x7000, .stack_bytes = sizeof(stack)};
		struct unwind_dependencies used = {.exact = true};
		for (uint32_t at = 0; used.slot_count < seed * 2 && at < WORDS - 3000;) {
			at += 1 + random_next(&state) % (random_next(&state) % 16 ? 12 : 2000);
			stack[at] = random_next(&state);
			used.slots[used.slot_count++] = (struct unwind_slot){at * 8, random_next(&state) % 4 == 0};
		}
		struct learned_user entry;
		if (!user_lesson_plan(&used, &user, (uint8_t *)stack, 5, 6, &entry))
			continue;
		planned++;
		// Another thread's stack: elsewhere in memory, with other data between the slots.
		for (size_t i = 0; i < used.slot_count; i++) {
			stack[used.slots[i].offset / 8] += used.slots[i].relative ? 0x10000 : 0;
			if (i + 1 == used.slot_count || used.slots[i + 1].offset > used.slots[i].offset + 8)
				stack[used.slots[i].offset / 8 + 1] = random_next(&state);
		}
		assert_true(probe_accepts(&entry, (uint8_t *)stack, 0x17000));
		for (size_t i = 0; i < used.slot_count; i++) {
			uint64_t bit = 1ULL << random_next(&state) % 64;
			stack[used.slots[i].offset / 8] ^= bit;
			assert_false(probe_accepts(&entry, (uint8_t *)stack, 0x17000));
			stack[used.slots[i].offset / 8] ^= bit;
		}
	}
	assert_true(planned > 90);
}

static void maps_give_their_executable_lines(void **unused)
{
	(void)unused;
	char text[] = "1000-2000 r--p 00000000 fe:01 12      /bin/a\n"
	              "2000-5000 r-xp 00001000 fe:01 12      /opt/my app/a (deleted)\n"
	              "7000-8000 rwxp 00000000 00:00 0 \n";
	char *rest = text;
	struct mapping_notice notice;
	assert_true(maps_next(&rest, &notice));
	assert_true(notice.start == 0x2000 && notice.size == 0x3000 && notice.offset == 0x1000 && notice.inode == 12 &&
	            notice.device == makedev(0xfe, 1));
	assert_string_equal(notice.path, "/opt/my app/a");
	assert_true(maps_next(&rest, &notice) && notice.start == 0x7000 && !notice.path[0]);
	assert_false(maps_next(&rest, &notice));
}

static void options_are_read_in_any_case_and_spacing(void **unused)
{
	(void)unused;
	struct error err;
	SCOPED(record_options) struct record_options options = {0};
	assert_true(record_options_set(&options, "sources", " Samples , SWITCHES\r\n", &err));
	assert_true(record_options_set(&options, "pid", "12 13,14", &err) && options.pids.count == 3);
	assert_true(record_options_set(&options, "buffer", "100k", &err) && options.buffer_bytes == 128 << 10);
	assert_true(setup_check_options(&options, &err));
	assert_false(record_options_set(&options, "frequency", "0", &err));
	assert_false(record_options_set(&options, "pid", "redis", &err));
	assert_true(record_options_set(&options, "stacks", "swiches", &err));
	assert_false(setup_check_options(&options, &err));
	assert_non_null(strstr(err.text, "did you mean 'switches'"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(a_space_holds_what_was_mapped_last),
	        cmocka_unit_test(rings_merge_in_time_order_over_many_laps),
	        cmocka_unit_test(nothing_overtakes_an_unfinished_record),
	        cmocka_unit_test(a_probe_that_read_the_clock_late_delays_no_other_record),
	        cmocka_unit_test(a_lesson_watches_its_slots_and_nothing_else),
	        cmocka_unit_test(maps_give_their_executable_lines),
	        cmocka_unit_test(options_are_read_in_any_case_and_spacing),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
