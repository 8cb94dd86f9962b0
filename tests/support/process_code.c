#include "support/process_code.h"

#include <fcntl.h>
#include <stdio.h>

#include "base/file.h"
#include "support/unit.h"

static struct image *open_image(const char *path, bool is_32_bit)
{
	struct image *image = NULL;
	struct error err;
	if (!strcmp(path, "[vdso]"))
		image_open_vdso(is_32_bit, &image, &err);
	else if (path[0] == '/')
		image_open(open(path, O_RDONLY | O_CLOEXEC), &image, &err);
	return image;
}

void process_code_update(struct process_code *process, pid_t pid, bool is_32_bit)
{
	SCOPED(mem) char *maps_path = mem_printf("/proc/%d/maps", pid);
	SCOPED(buffer) struct buffer maps = {0};
	file_read_path(maps_path, &maps, SIZE_MAX / 2);
	for (char *rest = buffer_text(&maps), *line; (line = strsep(&rest, "\n"));) {
		struct unwind_code code = {0};
		char access[5];
		uint64_t offset;
		int path_at = 0;
		if (sscanf(line, "%lx-%lx %4s %lx %*s %*s %n", &code.start, &code.end, access, &offset, &path_at) != 4)
			continue;
		if (access[2] != 'x' || process_code_at(process, code.start))
			continue;
		struct image *image = open_image(line + path_at, is_32_bit);
		if (image && image_bias(image, code.start, code.end - code.start, offset, &code.bias)) {
			image_load_tables(image);
			code.tables = image_tables(image);
		}
		vec_push(&process->mappings, (struct mapped_code){code, image, mem_strdup(line + path_at)});
	}
}

void process_code_cleanup(struct process_code *process)
{
	VEC_FOR(mapping, &process->mappings) {
		image_free(mapping->image);
		free(mapping->path);
	}
	vec_free(&process->mappings);
}

const struct mapped_code *process_code_at(const struct process_code *process, uint64_t address)
{
	VEC_FOR(mapping, &process->mappings)
		if (address >= mapping->code.start && address < mapping->code.end)
			return mapping;
	return NULL;
}

bool process_code_find(void *process, uint64_t address, struct unwind_code *code_out)
{
	const struct mapped_code *mapping = process_code_at(process, address);
	if (mapping)
		*code_out = mapping->code;
	return mapping;
}

// The replacements are the stack's own words, shuffled: they look like addresses, so a wrong walk would go on.
static void fill_with_decoys(const struct unwind_input *input, uint8_t *stack, size_t word_bytes, uint64_t *seed)
{
	size_t count = input->stack_bytes / word_bytes;
	for (size_t i = 0; i < count; i++)
		memcpy(stack + i * word_bytes, input->stack + random_next(seed) % count * word_bytes, word_bytes);
}

// False if the slots contradict each other.
static bool place_slots(const struct unwind_input *input, const struct unwind_dependencies *dependencies,
                        uint64_t shift, uint8_t *stack)
{
	size_t word_bytes = input->is_32_bit ? 4 : 8;
	for (int checking = 0; checking < 2; checking++) {
		for (size_t i = 0; i < dependencies->slot_count; i++) {
			struct unwind_slot slot = dependencies->slots[i];
			uint64_t word = 0;
			memcpy(&word, input->stack + slot.offset, word_bytes);
			word += slot.relative ? shift : 0;
			if (!checking)
				memcpy(stack + slot.offset, &word, word_bytes);
			else if (memcmp(stack + slot.offset, &word, word_bytes) != 0)
				return false;
		}
	}
	return true;
}

bool dependencies_suffice(const struct unwind_input *input, struct unwind_cache *cache, uint64_t *seed)
{
	static struct unwind_result expected, actual;
	struct unwind_dependencies dependencies;
	unwind(input, cache, &expected, &dependencies);
	if (!dependencies.exact)
		return true;

	size_t word_bytes = input->is_32_bit ? 4 : 8;
	uint64_t shift = -(random_next(seed) % 64 * 4096);
	SCOPED(mem) uint8_t *stack = mem_zalloc(input->stack_bytes + 1);
	fill_with_decoys(input, stack, word_bytes, seed);
	// A word that served both as a number and as an address pins the stack where it is.
	if (!place_slots(input, &dependencies, shift, stack))
		place_slots(input, &dependencies, shift = 0, stack);
	struct unwind_input moved = *input;
	moved.stack = stack;
	moved.red_zone_bytes = 0;
	for (size_t i = 0; i < REG_IP; i++) {
		bool kept = i == REG_SP || (i == REG_BP && dependencies.uses_bp);
		moved.registers[i] =
		        shift + (kept ? input->registers[i] : input->registers[REG_SP] + random_next(seed) % 512);
	}
	unwind(&moved, cache, &actual, NULL);
	return actual.complete == expected.complete && actual.frame_count == expected.frame_count &&
	       !memcmp(actual.frames, expected.frames, actual.frame_count * sizeof(*actual.frames));
}
