#include "support/unit.h"

#include <inttypes.h>

#include "base/buffer.h"
#include "symbols/jit.h"

typedef bool reader(int fd, const struct jit_request *request, struct error *err);

static void note(void *context, const struct jit_entry *entry)
{
	buffer_printf(context, "%" PRIu64 " %" PRIx64 "+%" PRIx64 " %.40s|", entry->monotonic_ns, entry->address,
	              entry->size, entry->name);
}

// What is reported for the addresses 0x1000 and 0x2010, followed by any error.
static char *entries(reader *read_file, const void *bytes, size_t size)
{
	static const uint64_t wanted[] = {0x1000, 0x2010};
	SCOPED(fd) int fd = memory_file(bytes, size);
	struct buffer seen = {0};
	struct error err;
	if (!read_file(fd, &(struct jit_request){wanted, COUNT_OF(wanted), note, &seen}, &err))
		buffer_add_text(&seen, err.text);
	return buffer_text(&seen);
}

static void expect(reader *read_file, const struct buffer *file, const char *expected)
{
	SCOPED(mem) char *seen = entries(read_file, file->items, file->count);
	assert_string_equal(seen, expected);
}

static void perf_map_in_every_spelling(void **state)
{
	(void)state;
	SCOPED(buffer) struct buffer map = {0};
	buffer_add_text(&map, "1000 10 JS:*main app.js:1:1\n"
	                      "0x0000000000002000 0X20 void Main.run(int, int)\r\n"
	                      "2000 10 ends_too_soon\n\nnonsense\n1000 10\n1000 0 empty\n"
	                      "  FFF\t2   again \n"
	                      "1000 10 cut sho");
	expect(jit_read_perf_map, &map,
	       "0 1000+10 JS:*main app.js:1:1|0 2000+20 void Main.run(int, int)|0 fff+2 again|");
}

static void perf_map_longer_than_the_window(void **state)
{
	(void)state;
	SCOPED(buffer) struct buffer map = {0};
	SCOPED(buffer) struct buffer expected = {0};
	uint64_t seed = 1;
	for (int i = 0; i < 3000; i++) {
		int width = i % 1000 == 7 ? 1500000 : 40 + (int)(random_next(&seed) % 900);
		buffer_printf(&map, "1000 8 %-40d%0*d\n", i, width, 0);
		buffer_printf(&expected, "0 1000+8 %-40d|", i);
	}
	expect(jit_read_perf_map, &map, buffer_text(&expected));
}

static void add_header(struct buffer *dump, uint64_t flags)
{
	buffer_add(dump, (uint32_t[]){0x4A695444, 1, 40, 62, 0, 77}, 24);
	buffer_add(dump, (uint64_t[]){5, flags}, 16);
}

static void add_load(struct buffer *dump, uint64_t time_ns, uint64_t address, uint32_t size, uint64_t index,
                     const char *name)
{
	buffer_add(dump, (uint32_t[]){0, 56 + strlen(name) + 1 + size}, 8);
	buffer_add(dump, (uint64_t[]){time_ns, 77, address, address, size, index}, 48);
	buffer_add(dump, name, strlen(name) + 1);
	vec_extend_to(dump, dump->count + size);
}

static void add_move(struct buffer *dump, uint64_t time_ns, uint64_t from, uint64_t to, uint64_t size, uint64_t index)
{
	buffer_add(dump, (uint32_t[]){1, 64}, 8);
	buffer_add(dump, (uint64_t[]){time_ns, 77, to, from, to, size, index}, 56);
}

static void dump_follows_loads_and_moves_and_may_be_cut(void **state)
{
	(void)state;
	SCOPED(buffer) struct buffer dump = {0};
	add_header(&dump, 0);
	add_load(&dump, 10, 0x1000, 0x10, 2, "first");
	add_load(&dump, 20, 0x9000, 0x20, 1, "wanders");
	buffer_add(&dump, (uint32_t[]){2, 24, 0, 0, 0, 0}, 24); // line numbers
	add_load(&dump, 30, 0x1000, 0x8, 3, "second");
	add_move(&dump, 35, 0x8000, 0x2000, 0x20, 99);
	add_move(&dump, 40, 0x9000, 0x2000, 0x20, 1);
	const char *all = "10 1000+10 first|30 1000+8 second|40 2000+20 wanders|";
	expect(jit_read_dump, &dump, all);
	for (size_t size = 0; size < dump.count; size++) {
		SCOPED(mem) char *seen = entries(jit_read_dump, dump.items, size);
		assert_true(strlen(seen) < strlen(all) && !strncmp(seen, all, strlen(seen)));
	}
}

static void dump_timed_in_cycles_has_no_times(void **state)
{
	(void)state;
	SCOPED(buffer) struct buffer dump = {0};
	add_header(&dump, 1);
	add_load(&dump, 10, 0x100000, 2 << 20, 1, "large");
	add_load(&dump, 20, 0x1000, 0x10, 2, "small");
	expect(jit_read_dump, &dump, "0 1000+10 small|");
	buffer_add(&dump, (uint32_t[]){0, 8, 0, 0}, 16);
	expect(jit_read_dump, &dump, "0 1000+10 small|the jitdump record at byte 2097332 is damaged");
	dump.items[0]++;
	expect(jit_read_dump, &dump, "not a jitdump file");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(perf_map_in_every_spelling),
	        cmocka_unit_test(perf_map_longer_than_the_window),
	        cmocka_unit_test(dump_follows_loads_and_moves_and_may_be_cut),
	        cmocka_unit_test(dump_timed_in_cycles_has_no_times),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
