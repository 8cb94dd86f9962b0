#include <elf.h>
#include <link.h>
#include <sys/mman.h>

#include "base/file.h"
#include "support/process_code.h"
#include "support/unit.h"
#include "unwind/tables.h"

static struct error err;

static void read_vdso(bool is_32_bit, struct buffer *bytes)
{
	SCOPED(image) struct image *image = NULL;
	assert_true(image_open_vdso(is_32_bit, &image, &err));
	lseek(image_fd(image), 0, SEEK_SET);
	assert_true(file_read_rest(image_fd(image), bytes, 1 << 20));
}

static int check_bias(struct dl_phdr_info *object, size_t size, void *process)
{
	(void)size;
	for (const Elf64_Phdr *segment = object->dlpi_phdr; segment < object->dlpi_phdr + object->dlpi_phnum;
	     segment++) {
		if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X))
			continue;
		const struct mapped_code *mapping = process_code_at(process, object->dlpi_addr + segment->p_vaddr);
		assert_int_equal(mapping->code.bias, object->dlpi_addr);
		assert_true(image_build_id(mapping->image)->size >= 8);
	}
	return 0;
}

static void agrees_with_the_dynamic_linker(void **state)
{
	(void)state;
	SCOPED(process_code) struct process_code process = {0};
	process_code_update(&process, getpid(), false);
	dl_iterate_phdr(check_bias, &process);

	const struct mapped_code *own = process_code_at(&process, (uint64_t)check_bias);
	uint64_t linked = (uint64_t)check_bias - own->code.bias, start;
	const char *name = "";
	assert_true(image_function(own->image, linked + 5, &start, &name));
	assert_int_equal(start, linked);
	assert_null(name);
	assert_false(image_function(own->image, 1, &start, &name));
}

static void both_vdsos_have_tables(void **state)
{
	(void)state;
	for (int is_32_bit = 0; is_32_bit < 2; is_32_bit++) {
		SCOPED(image) struct image *image = NULL;
		assert_true(image_open_vdso(is_32_bit, &image, &err));
		assert_null(image_tables(image));
		image_load_tables(image);
		assert_true(image_tables(image)->eh_frame.index_count > 0);
		assert_int_equal(image_tables(image)->eh_frame.is_32_bit, is_32_bit);
	}
}

static void a_table_in_a_hole_is_not_read(void **state)
{
	(void)state;
	SCOPED(buffer) struct buffer bytes = {0};
	read_vdso(false, &bytes);
	const Elf64_Ehdr *header = (void *)bytes.items;
	Elf64_Shdr *sections = (void *)(bytes.items + header->e_shoff);
	for (Elf64_Shdr *section = sections; section < sections + header->e_shnum; section++)
		if (!strcmp(bytes.items + sections[header->e_shstrndx].sh_offset + section->sh_name, ".eh_frame"))
			section->sh_size = 200 << 20;
	int fd = memfd_create("sparse", 0);
	assert_true(file_write(fd, bytes.items, bytes.count) && !ftruncate(fd, 256 << 20));
	SCOPED(image) struct image *image = NULL;
	assert_true(image_open(fd, &image, &err));
	image_load_tables(image);
	assert_int_equal(image_tables(image)->eh_frame.size, 0);
}

static void tells_apart_segments_in_one_page(void **state)
{
	(void)state;
	struct {
		Elf64_Ehdr header;
		Elf64_Phdr segments[3];
	} file = {
	        {ELFMAG "\2", ET_DYN, EM_X86_64, .e_phoff = sizeof(Elf64_Ehdr), .e_phnum = 3},
	        {{PT_LOAD, PF_R, 0, 0, 0, 0x900},
	         {PT_LOAD, PF_R | PF_X, 0x900, 0x1900, 0, 0x100},
	         {PT_LOAD, PF_R | PF_W, 0xa00, 0x2a00, 0, 0x400}},
	};
	SCOPED(image) struct image *image = NULL;
	assert_true(image_open(memory_file(&file, sizeof(file)), &image, &err));
	uint64_t bias;
	assert_true(image_bias(image, 0x71000, 0x1000, 0, &bias));
	assert_int_equal(bias, 0x70000);
	assert_false(image_bias(image, 0x71000, 0x1000, 0x1000, &bias));
	assert_int_equal(image_build_id(image)->size, 0);
}

static void says_why_a_file_is_refused(void **state)
{
	(void)state;
	struct image *image = NULL;
	assert_false(image_open(memory_file("", 0), &image, &err));
	assert_string_equal(err.text, "the file is empty");
	assert_false(image_open(memory_file("#!/bin/sh\n", 10), &image, &err));
	assert_string_equal(err.text, "not an ELF file");
	Elf64_Ehdr arm = {ELFMAG "\2", ET_DYN, EM_AARCH64};
	assert_false(image_open(memory_file(&arm, sizeof(arm)), &image, &err));
	assert_string_equal(err.text, "not a binary for x86-64 or i386");
}

static void survives_being_cut_after_opening(void **state)
{
	(void)state;
	SCOPED(buffer) struct buffer bytes = {0};
	assert_true(file_read_path("/proc/self/exe", &bytes, 1 << 30));
	SCOPED(image) struct image *image = NULL;
	assert_true(image_open(memory_file(bytes.items, bytes.count), &image, &err));
	assert_true(image_unchanged(image));
	assert_int_equal(ftruncate(image_fd(image), 100), 0);
	assert_false(image_unchanged(image));
	image_load_tables(image);
	assert_int_equal(image_tables(image)->eh_frame.index_count, 0);
}

static void needs_no_section_headers(void **state)
{
	(void)state;
	SCOPED(buffer) struct buffer bytes = {0};
	read_vdso(false, &bytes);
	((Elf64_Ehdr *)bytes.items)->e_shnum = 0;
	SCOPED(image) struct image *image = NULL;
	assert_true(image_open(memory_file(bytes.items, bytes.count), &image, &err));
	image_load_tables(image);
	const struct cfi_table *table = &image_tables(image)->eh_frame;
	assert_true(table->index_count > 0);
	uint64_t first = table->index_base + table->index[0].function, start;
	const char *name;
	assert_true(image_function(image, first, &start, &name));
	assert_int_equal(start, first);
}

static void damage_never_puts_a_function_after_its_address(void **state)
{
	(void)state;
	uint64_t seed = 1, found = 0;
	for (int is_32_bit = 0; is_32_bit < 2; is_32_bit++) {
		SCOPED(buffer) struct buffer bytes = {0};
		read_vdso(is_32_bit, &bytes);
		for (int round = 0; round < 1000; round++) {
			SCOPED(mem) char *damaged = mem_copy(bytes.items, bytes.count);
			for (int i = 0; i < 40; i++)
				damaged[random_next(&seed) % bytes.count] = (char)random_next(&seed);
			SCOPED(image) struct image *image = NULL;
			if (!image_open(memory_file(damaged, bytes.count), &image, &err))
				continue;
			image_load_tables(image);
			for (uint64_t address = 0, start; address < bytes.count; address += 61) {
				const char *name;
				if (image_function(image, address, &start, &name) && ++found)
					assert_true(start <= address);
			}
		}
	}
	assert_true(found > 1000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(agrees_with_the_dynamic_linker),
	        cmocka_unit_test(both_vdsos_have_tables),
	        cmocka_unit_test(a_table_in_a_hole_is_not_read),
	        cmocka_unit_test(tells_apart_segments_in_one_page),
	        cmocka_unit_test(says_why_a_file_is_refused),
	        cmocka_unit_test(survives_being_cut_after_opening),
	        cmocka_unit_test(needs_no_section_headers),
	        cmocka_unit_test(damage_never_puts_a_function_after_its_address),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
