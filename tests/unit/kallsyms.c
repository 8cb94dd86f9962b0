#include "support/unit.h"

#include "base/buffer.h"
#include "symbols/kallsyms.h"

static struct kallsyms *load(const char *text)
{
	SCOPED(fd) int fd = memory_file(text, strlen(text));
	struct kallsyms *kallsyms = NULL;
	struct error err;
	assert_true(kallsyms_load(fd, &kallsyms, &err));
	return kallsyms;
}

static void expect(const struct kallsyms *kallsyms, uint64_t address, const char *expected)
{
	struct kernel_symbol symbol;
	bool found = kallsyms_find(kallsyms, address, &symbol);
	SCOPED(mem) char *text = found ? mem_printf("%s!%s", symbol.module, symbol.name) : mem_strdup("");
	assert_string_equal(text, expected);
	assert_true(!found || (symbol.module_start <= address && address < symbol.module_end));
}

static void names_code_and_nothing_else(void **state)
{
	(void)state;
	SCOPED(kallsyms)
	struct kallsyms *kallsyms = load("0000000000001000 A percpu_thing\n"
	                                 "ffffffff81000000 T _stext\n"
	                                 "ffffffff81000000 T _text\n"
	                                 "ffffffff81000000 t startup_64\n"
	                                 "ffffffff81000100 T __pfx_schedule\n"
	                                 "ffffffff81000110 T __sched_text_start\n"
	                                 "ffffffff81000110 T schedule\n"
	                                 "ffffffff81000200 T __memcpy\n"
	                                 "ffffffff81000200 T memcpy\n"
	                                 "ffffffff81000300 t __do_sys_getpid\n"
	                                 "ffffffff81000300 T __ia32_sys_getpid\n"
	                                 "ffffffff81000300 T __x64_sys_getpid\n"
	                                 "ffffffff81000400 t walk.isra.0.cold\n"
	                                 "ffffffff81000480 T _RNvCs1234_6kernel5sleep\n"
	                                 "ffffffff81000500 T _etext\n"
	                                 "ffffffff82000000 D jiffies\n"
	                                 "ffffffffc0200100 t xfs_write\t[xfs]\n"
	                                 "ffffffffc0200200 r xfs_table\t[xfs]\n"
	                                 "ffffffffc0200000 t xfs_read\t[xfs]\n"
	                                 "ffffffffc0100000 t loop_queue\t[loop]\n"
	                                 "ffffffffc0400000 t bpf_prog_0123_probe\t[bpf]");
	expect(kallsyms, 0x1000, "");
	expect(kallsyms, 0xffffffff81000000, "kernel!startup_64");
	expect(kallsyms, 0xffffffff81000105, "kernel!startup_64");
	expect(kallsyms, 0xffffffff81000110, "kernel!schedule");
	expect(kallsyms, 0xffffffff81000201, "kernel!memcpy");
	expect(kallsyms, 0xffffffff81000301, "kernel!__x64_sys_getpid");
	expect(kallsyms, 0xffffffff81000401, "kernel!walk");
	expect(kallsyms, 0xffffffff810004ff, "kernel!kernel::sleep");
	expect(kallsyms, 0xffffffff81000500, "");
	expect(kallsyms, 0xffffffff82000000, "");
	expect(kallsyms, 0xffffffffc0100010, "loop!loop_queue");
	expect(kallsyms, 0xffffffffc0180000, "");
	expect(kallsyms, 0xffffffffc02000ff, "xfs!xfs_read");
	expect(kallsyms, 0xffffffffc02001ff, "xfs!xfs_write");
	expect(kallsyms, 0xffffffffc0200200, "");
	expect(kallsyms, 0xffffffffc0400020, "bpf!bpf_prog_0123_probe");
	expect(kallsyms, UINT64_MAX, "");
}

static void hidden_addresses_name_nothing(void **state)
{
	(void)state;
	SCOPED(kallsyms) struct kallsyms *kallsyms = load("0000000000000000 T schedule\n0000000000000000 T read\n");
	expect(kallsyms, 0, "");
	expect(kallsyms, 0xffffffff81000000, "");
}

static void order_of_lines_does_not_matter(void **state)
{
	(void)state;
	const unsigned count = 1024;
	for (uint64_t seed = 0, round = 0; round < 10; round++) {
		unsigned step = round ? random_next(&seed) % count | 1 : 1;
		SCOPED(buffer) struct buffer text = {0};
		for (unsigned i = 0; i < count; i++)
			buffer_printf(&text, "%x t f%u\t[m]\n", 4096 + i * step % count * 16, i * step % count);
		SCOPED(kallsyms) struct kallsyms *kallsyms = load(buffer_text(&text));
		for (unsigned i = 0; i < count; i++) {
			SCOPED(mem) char *name = mem_printf("m!f%u", i);
			expect(kallsyms, 4096 + i * 16 + random_next(&seed) % 16, name);
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(names_code_and_nothing_else),
	        cmocka_unit_test(hidden_addresses_name_nothing),
	        cmocka_unit_test(order_of_lines_does_not_matter),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
