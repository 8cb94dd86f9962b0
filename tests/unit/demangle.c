#include "support/unit.h"

#include "symbols/demangle.h"

static void expect(const char *symbol, const char *expected)
{
	SCOPED(demangler) struct demangler demangler = {0};
	SCOPED(arena) struct arena arena = {0};
	assert_string_equal(demangle(&demangler, symbol, &arena), expected);
	assert_string_equal(demangle(&demangler, "_Z4nextv", &arena), "next");
}

static void repeat(struct buffer *text, const char *part, int count)
{
	while (count--)
		buffer_add_text(text, part);
}

static void names_lose_what_people_do_not_say(void **state)
{
	(void)state;
	expect("memcpy@@GLIBC_2.14", "memcpy");
	expect("parse.constprop.0.isra.0.cold", "parse");
	expect("parse.llvm.1234567", "parse");
	expect("main._omp_fn.0", "main._omp_fn.0");
	expect(".cold", ".cold");
	expect("_Zebra", "_Zebra");
	expect("_ZNKSt6vectorIiSaIiEE4sizeEv.part.0", "std::vector<int, std::allocator<int> >::size");
	expect("_Z3maxIiET_S0_S0_", "max<int>");
	expect("_ZN4core3fmt5write17h0123456789abcdefE.llvm.42", "core::fmt::write");
	expect("_ZN3app4main28_$u7b$$u7b$closure$u7d$$u7d$17h0123456789abcdefE", "app::main::{{closure}}");
	expect("_RNvNtCs1234_4shop4till4ring", "shop::till::ring");
}

static void long_symbols_are_demangled(void **state)
{
	(void)state;
	SCOPED(buffer) struct buffer symbol = {0};
	SCOPED(buffer) struct buffer name = {0};
	buffer_add_text(&symbol, "_Z1fI");
	repeat(&symbol, "5Thing", 400);
	buffer_add_text(&symbol, "iEv");
	repeat(&symbol, "i", 64 << 10);
	buffer_add_text(&name, "f<");
	repeat(&name, "Thing, ", 400);
	buffer_add_text(&name, "int>");
	expect(buffer_text(&symbol), buffer_text(&name));
}

static void deep_symbols_stay_as_they_are(void **state)
{
	(void)state;
	static const char *const shapes[][2] = {{"_Z1fI", "P"},   {"_Z1fI", "1aI"},     {"_Z", "Z"},  {"_Z1fI", "J"},
	                                        {"_Z1fIX", "ng"}, {"_Z1fI", "F"},       {"_R", "Nv"}, {"_RIC1a", "R"},
	                                        {"_RIC1a", "T"},  {"_Z1fI", "1aIRT_E"}, {"_R", "I"}};
	for (size_t i = 0; i < COUNT_OF(shapes); i++) {
		SCOPED(buffer) struct buffer symbol = {0};
		buffer_add_text(&symbol, shapes[i][0]);
		repeat(&symbol, shapes[i][1], 16 << 10);
		expect(buffer_text(&symbol), buffer_text(&symbol));
	}
}

// Each argument names the one before it twice, so the text doubles 30 times.
static void explosive_symbols_stay_as_they_are(void **state)
{
	(void)state;
	SCOPED(buffer) struct buffer symbol = {0};
	buffer_add_text(&symbol, "_Z1fI1aIiE");
	for (const char *digit = "123456789ABCDEFGHIJKLMNOPQRSTUV"; *digit; digit++)
		buffer_printf(&symbol, "S0_IS%c_S%c_E", *digit, *digit);
	buffer_add_text(&symbol, "Ev");
	expect(buffer_text(&symbol), buffer_text(&symbol));
}

// It binds 10^17 lifetimes in a part that is read but not printed.
static void a_silent_loop_is_ended(void **state)
{
	(void)state;
	const char *symbol = "_RC1aIC1bFGzzzzzzzzzz_EuE";
	SCOPED(demangler) struct demangler demangler = {0};
	SCOPED(arena) struct arena arena = {0};
	const char *name = demangle(&demangler, symbol, &arena);
	assert_true(!strcmp(name, symbol) || !strcmp(name, "a"));
	assert_string_equal(demangle(&demangler, "_Z4nextv", &arena), "next");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(names_lose_what_people_do_not_say),
	        cmocka_unit_test(long_symbols_are_demangled),
	        cmocka_unit_test(deep_symbols_stay_as_they_are),
	        cmocka_unit_test(explosive_symbols_stay_as_they_are),
	        cmocka_unit_test(a_silent_loop_is_ended),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
