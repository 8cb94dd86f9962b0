#include "support/fuzz_walk.h"

#include "support/process_code.h"
#include "support/unit.h"

enum {
	STACK_START = 0x70000000,
	STACK_BYTES = 512,
	GOROUTINE_START = STACK_START + STACK_BYTES
};

static uint64_t random_word(uint64_t *seed)
{
	uint64_t number = random_next(seed);
	return number >> 62 ? FUZZ_CODE_START + number % FUZZ_CODE_BYTES
	                    : STACK_START + number % (2 * STACK_BYTES) / 8 * 8;
}

void fuzz_walk(const struct unwind_tables *tables, bool is_32_bit, uint64_t seed)
{
	static struct unwind_cache *cache;
	if (!cache)
		cache = mem_alloc(unwind_cache_size());
	memset(cache, 0, unwind_cache_size());

	struct mapped_code mapping = {{FUZZ_CODE_START, FUZZ_CODE_START + FUZZ_CODE_BYTES, 0, tables}};
	struct process_code process = {{&mapping, 1, 1}};
	uint8_t stack[STACK_BYTES], goroutine[STACK_BYTES];
	struct unwind_input input = {{0}, is_32_bit, stack, sizeof(stack), process_code_find, &process};
	for (size_t at = 0, word_bytes = is_32_bit ? 4 : 8; at < sizeof(stack); at += word_bytes) {
		memcpy(stack + at, &(uint64_t){random_word(&seed)}, word_bytes);
		memcpy(goroutine + at, &(uint64_t){random_word(&seed)}, word_bytes);
	}
	if (tables->go.size)
		input.goroutine = (struct unwind_goroutine){goroutine, sizeof(goroutine), GOROUTINE_START,
		                                            random_word(&seed), STACK_START + random_next(&seed) % 256};
	for (size_t i = 0; i < REG_COUNT; i++)
		input.registers[i] = random_word(&seed);
	input.registers[REG_SP] = STACK_START;
	input.registers[REG_IP] = FUZZ_CODE_START + seed % FUZZ_CODE_BYTES;
	if (!dependencies_suffice(&input, cache, &seed))
		abort();
}
