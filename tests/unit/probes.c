// What the sources function, usdt and variable do without a kernel.
#include "support/unit.h"

#include "control/options.h"
#include "record/uprobes/open_calls.h"
#include "symbols/name_pattern.h"
#include "symbols/usdt_notes.h"

static void words_keep_their_case_and_parentheses(void **state)
{
	(void)state;
	SCOPED(record_options) struct record_options options = {0};
	struct error err;
	assert_true(
	        record_options_set(&options, "sources", " Disk, USDT:Shop:Order(a, b:str) Function:App::Run", &err));
	assert_int_equal(options.sources.count, 3);
	assert_string_equal(options.sources.items[0], "disk");
	assert_string_equal(options.sources.items[1], "usdt:Shop:Order(a, b:str)");
	assert_string_equal(options.sources.items[2], "function:App::Run");
}

static void wishes_are_split_at_single_colons(void **state)
{
	(void)state;
	static const char *const cases[][2] = {
	        {"function:a::b", "- - a::b 0 0"},
	        {"function:libx:a::b", "libx - a::b 0 0"},
	        {"usdt:n", "- - n 0 0"},
	        {"usdt:p:n( a:STR, -, -, b )", "- p n 4 0"},
	        {"usdt:./f:n", "./f - n 0 0"},
	        {"usdt:f:p:n()", "f p n 0 0"},
	        {"variable:q.c::s.d[1]", "- - q.c::s.d[1] 0 1000"},
	        {"variable:/a@b/f:v@10kHz", "/a@b/f - v 0 10000"},
	};
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		SCOPED(wish) struct wish wish = {0};
		assert_true(wish_parse(cases[i][0], &wish, &(struct error){0}));
		SCOPED(mem)
		char *parts =
		        mem_printf("%s %s %s %zu %d", wish.file ? wish.file : "-", wish.provider ? wish.provider : "-",
		                   wish.name, wish.arguments.count, (int)wish.hz);
		assert_string_equal(parts, cases[i][1]);
	}
	static const char *const wrong[] = {
	        "function",      "function:",     "function:f:",  "usdt:n(a",      "usdt:n(a,a)",
	        "usdt:n(a:ptr)", "usdt:n(\"a\")", "variable:v@0", "variable:v@11k"};
	for (size_t i = 0; i < COUNT_OF(wrong); i++) {
		struct error err;
		assert_false(wish_check(wrong[i], &err));
		assert_true(err.usage);
	}
}

static void wildcards_keep_out_of_the_runtime(void **state)
{
	(void)state;
	assert_true(wish_fits_module(&(struct wish){.name = "malloc", .is_for_code = true}, "libc.so.6"));
	assert_false(wish_fits_module(&(struct wish){.name = "m*", .is_for_code = true}, "libc.so.6"));
	assert_true(wish_fits_module(&(struct wish){.name = "m*", .is_for_code = true}, "libcrypto.so.3"));
	assert_true(wish_fits_module(&(struct wish){.file = "libc", .name = "m*", .is_for_code = true}, "libc.so.6"));
	assert_false(wish_fits_module(&(struct wish){.file = "libc", .name = "m*"}, "libcrypto.so.3"));
}

static void scopes_and_template_arguments_may_be_left_out(void **state)
{
	(void)state;
	static const char name[] = "app::Queue<std::pair<int, a::b> >::push[abi:cxx11]";
	static const char *const fitting[] = {"push", "Queue::push", "app::Queue::push", "app::*", "*::pu?h", name};
	static const char *const others[] = {"ush", "b", "app::push", "Queue", "pu*"};
	for (size_t i = 0; i < COUNT_OF(fitting); i++)
		assert_true(name_matches(fitting[i], name));
	for (size_t i = 0; i < COUNT_OF(others); i++)
		assert_false(name_matches(others[i], name));
	assert_true(name_matches("V::operator<<", "V<int>::operator<< <char>"));
	assert_true(name_matches("operator[]", "V<int>::operator[]"));
}

static void usdt_operands_are_read_as_assemblers_write_them(void **state)
{
	(void)state;
	SCOPED(data_symbols) struct data_symbols symbols = {0};
	vec_extend_to(&symbols.addresses, strings_intern(&symbols.names, "table", 5));
	vec_push(&symbols.addresses, 0x5000);
	const struct usdt_note note = {0x1000, .arguments = "-4@%r13d 1@%ah 8f@-16(%rbp,%rcx,8) -2@$-7 4@8+table(%rip) "
	                                                    "%eax 8@gone(%rip) 8f@%xmm0 8@%fs:16 3@%eax"};
	enum {
		NONE = OPERAND_NO_REGISTER
	};
	const struct operand expected[10] = {
	        {0, 13, NONE, 1, false, 4, 0, true},     {0, 0, NONE, 1, false, 1, 8},
	        {-16, 6, 2, 8, true, 8, 0, false, true}, {-7, NONE, NONE, 1, false, 2, 0, true},
	        {0x4008, OPERAND_IP, NONE, 1, true, 4},  {0, 0, NONE, 1, false, 8},
	};
	struct operand operands[USDT_MOST_ARGUMENTS];
	assert_int_equal(usdt_note_operands(&note, &symbols, operands), COUNT_OF(expected));
	assert_memory_equal(operands, expected, sizeof(expected));
}

static void branches_follow_the_flags_of_a_comparison(void **state)
{
	(void)state;
	for (int left = INT8_MIN; left <= INT8_MAX; left += 5) {
		for (int right = INT8_MIN; right <= INT8_MAX; right += 5) {
			int8_t difference = (int8_t)(left - right);
			bool is_below = (uint8_t)left < (uint8_t)right;
			uint64_t flags = is_below | !difference << 6 | (difference < 0) << 7 |
			                 (difference != left - right) << 11;
			assert_int_equal(branch_is_taken(0x2, flags), is_below);
			assert_int_equal(branch_is_taken(0x5, flags), left != right);
			assert_int_equal(branch_is_taken(0x7, flags), (uint8_t)left > (uint8_t)right);
			assert_int_equal(branch_is_taken(0xc, flags), left < right);
			assert_int_equal(branch_is_taken(0xf, flags), left > right);
		}
	}
}

// A thread that calls and returns at random, and whose hits are lost in bursts. Each hit has the number of its call.
struct rehearsal {
	uint32_t number, numbers_by_key[20000];
	size_t begun, returned, lost;
};

static void on_begin(void *context, const struct open_call *call)
{
	struct rehearsal *rehearsal = context;
	rehearsal->numbers_by_key[call->key] = rehearsal->number;
	rehearsal->begun++;
}

static void on_end(void *context, const struct open_call *call, enum call_ending ending)
{
	struct rehearsal *rehearsal = context;
	if (ending == CALL_RETURNED)
		assert_int_equal(rehearsal->numbers_by_key[call->key], rehearsal->number);
	else
		assert_true(ending == CALL_LOST || ending == CALL_NOT_BEGUN);
	rehearsal->returned += ending == CALL_RETURNED;
	rehearsal->lost += ending == CALL_LOST;
}

static void lost_hits_never_join_two_calls(void **state)
{
	(void)state;
	static struct rehearsal rehearsal;
	struct function_plan plan = {.functions = {&(struct probed_function){"f", 1}, 1}};
	const struct function_site entry = {.is_entry = true}, exit = {.effect = EFFECT_RETURN};
	SCOPED(open_calls) struct open_calls calls = {on_begin, on_end, &rehearsal};
	struct function_record record = {.head.tid = 7, .tgid = 7};
	uint32_t numbers[8], depth = 0;
	uint64_t seed = 1;
	for (uint32_t step = 1, to_lose = 0; step < COUNT_OF(rehearsal.numbers_by_key); step++) {
		bool enters = !depth || (depth < COUNT_OF(numbers) && random_next(&seed) % 2);
		uint32_t at = enters ? depth++ : --depth;
		rehearsal.number = numbers[at] = enters ? step : numbers[at];
		record.level = 1000 - 16 * at;
		to_lose = to_lose ? to_lose - 1 : random_next(&seed) % 20 ? 0 : random_next(&seed) % 6;
		if (!to_lose)
			open_calls_take(&calls, &record, &plan, enters ? &entry : &exit);
		record.lost_level = to_lose ? MAX(record.lost_level, record.level) : 0;
	}
	assert_int_equal(rehearsal.begun, rehearsal.returned + rehearsal.lost + calls.count);
	assert_true(rehearsal.lost > 100 && rehearsal.returned > 5 * rehearsal.lost);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(words_keep_their_case_and_parentheses),
	        cmocka_unit_test(wishes_are_split_at_single_colons),
	        cmocka_unit_test(wildcards_keep_out_of_the_runtime),
	        cmocka_unit_test(scopes_and_template_arguments_may_be_left_out),
	        cmocka_unit_test(usdt_operands_are_read_as_assemblers_write_them),
	        cmocka_unit_test(branches_follow_the_flags_of_a_comparison),
	        cmocka_unit_test(lost_hits_never_join_two_calls),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
