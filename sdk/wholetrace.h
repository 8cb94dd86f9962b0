/* SPDX-License-Identifier: MIT
 *
 * A program's own events, on one timeline with all else that wholetrace records. For C11 and C++11, with gcc or clang.
 *
 *	WT_EVENT("game", "hit", "damage", damage, "by", attacker->name);
 *	WT_SPAN("game", "physics", "bodies", count);      // until the end of the block
 *	WT_COUNTER("game", "enemies", enemy_count);
 *	WT_FRAME("game", "frame");
 *
 *	cc game.c $(pkg-config --cflags --libs wholetrace)
 *	sudo wholetrace record -p general -e provider:game -- ./a.out
 *
 * The first argument is a provider: a name, or WT_PROVIDER(name, level, keywords). Up to 16 fields follow the event's
 * name, each as a name and a value: any integer, enumeration, bool, float, double, string or pointer. All names are
 * constants. Values are evaluated once, and only if the event is recorded.
 *
 * While nothing records, each macro costs one load and one branch. Any thread or signal handler may use them: they
 *never wait, call malloc or change errno. With WHOLETRACE_DISABLE defined they are empty, and the library is not
 *needed. */
#ifndef WHOLETRACE_H
#define WHOLETRACE_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* A recording takes the levels up to the one that it names. Add WT_STACK to one for the events' call stacks. */
enum {
	WT_CRITICAL = 1,
	WT_ERROR,
	WT_WARNING,
	WT_INFO,
	WT_VERBOSE,
	WT_STACK = 0x100
};

/* Keywords are 64 bits of the provider's own choosing. A plain name has the level WT_INFO and none. */
#define WT_PROVIDER(name, level, keywords) (name, level, keywords)

/* WT_EVENT(provider, name, fields...): something has happened. */
#define WT_EVENT(provider, ...) ((void)WT_WRITE_(WT_KIND_EVENT, provider, __VA_ARGS__))

/* WT_SPAN(provider, name, fields...): a declaration, which lasts until its block is left. Spans nest. */
#define WT_SPAN(provider, ...) \
	__attribute__((cleanup(wt_end), unused)) wt_span WT_JOIN_(wt_span_, __COUNTER__) = \
	        WT_BEGIN(provider, __VA_ARGS__)

/* For a span that is not a block:  wt_span load = WT_BEGIN("game", "load");  ...  wt_end(&load); */
#define WT_BEGIN(provider, ...) WT_WRITE_(WT_KIND_BEGIN, provider, __VA_ARGS__)
typedef uint64_t wt_span;

/* WT_FRAME(provider, name, fields...): a frame begins, which ends the one before it of that name. */
#define WT_FRAME(provider, ...) ((void)WT_WRITE_(WT_KIND_FRAME, provider, __VA_ARGS__))

/* A number that holds until the next. Its unit may be any text; "bytes" and "ns" are shown as such. */
#define WT_COUNTER(provider, name, value) WT_COUNTER_IN(provider, name, value, "count")
#define WT_COUNTER_IN(provider, name, value, unit) ((void)WT_WRITE_(WT_KIND_COUNTER, provider, name, unit, value))

/* Whether such events are being recorded, for when it takes work to find out what to say. */
#define WT_ENABLED(provider) \
	__extension__({ \
		WT_SITE_(WT_KIND_EVENT, provider, ""); \
		WT_IS_WANTED_(wt_site_); \
	})

/* What the macros are made of, and what a binding for another language uses. */

enum wt_kind {
	WT_KIND_EVENT,
	WT_KIND_BEGIN,
	WT_KIND_FRAME,
	WT_KIND_COUNTER
};

enum wt_type {
	WT_TYPE_SIGNED,
	WT_TYPE_UNSIGNED,
	WT_TYPE_FLAG,
	WT_TYPE_POINTER,
	WT_TYPE_DOUBLE,
	WT_TYPE_FLOAT, /* widened to a double */
	WT_TYPE_TEXT
};

#define WT_TERMINATED UINT32_MAX

struct wt_value {
	uint64_t bits;   /* of text, its address */
	uint32_t type;   /* enum wt_type */
	uint32_t length; /* of text, or WT_TERMINATED */
};

/* A place in a program that writes events. Its fields have the same types each time. */
struct wt_site {
	const char *const *names; /* the provider's, the event's, and each field's */
	uint64_t keywords;
	uint16_t level;
	uint8_t kind; /* enum wt_kind */
	uint8_t field_count;
	uint32_t quiet_gate, heard_gate; /* these and the rest start as 0, and are the library's */
	uint64_t memory[5];
};

#ifdef __cplusplus
extern "C" {
#endif

#ifdef WHOLETRACE_DISABLE
#define WT_IS_WANTED_(site) ((void)(site), 0)
#define wt_write(site, values) ((void)(values), (wt_span)0)
#define wt_write_end(span) ((void)0)
#else
#pragma GCC visibility push(default)
/* 0 while nothing records this process. A site need do nothing while it equals the site's `quiet_gate` either. */
extern const volatile uint32_t wt_gate __asm__("wt_page_");
int wt_is_wanted(struct wt_site *site);
/* Returns what ends the span, or 0. */
wt_span wt_write(struct wt_site *site, const struct wt_value *values);
void wt_write_end(wt_span span);
#pragma GCC visibility pop

#define WT_IS_WANTED_(site) \
	__extension__({ \
		uint32_t wt_seen_ = wt_gate; \
		__builtin_expect(wt_seen_ != 0, 0) && \
		        wt_seen_ != __atomic_load_n(&(site).quiet_gate, __ATOMIC_RELAXED) && \
		        (wt_seen_ == __atomic_load_n(&(site).heard_gate, __ATOMIC_RELAXED) || wt_is_wanted(&(site))); \
	})
#endif

#ifdef __cplusplus
}
#endif

#define WT_INLINE_ static inline __attribute__((always_inline, unused))

/* Ending a span again does nothing. */
WT_INLINE_ void wt_end(wt_span *span)
{
	if (__builtin_expect(*span != 0, 0))
		wt_write_end(*span);
	*span = 0;
}

#ifdef __cplusplus
#define WT_CAST_(type, value) static_cast<type>(value)
#define WT_ADDRESS_(pointer) reinterpret_cast<uintptr_t>(pointer)
#define WT_CONSTANT_ static constexpr
#else
#define WT_CAST_(type, value) ((type)(value))
#define WT_ADDRESS_(pointer) ((uintptr_t)(pointer))
#define WT_CONSTANT_ static
#endif

#define WT_DEFINE_VALUE_(name, from, bits, type) \
	WT_INLINE_ struct wt_value wt_##name##_(from value) { \
		struct wt_value made = {bits, type, WT_TERMINATED}; \
		return made; \
	}

WT_INLINE_ uint64_t wt_bits_(double value)
{
	uint64_t bits;
	memcpy(&bits, &value, sizeof(bits));
	return bits;
}

WT_DEFINE_VALUE_(signed, int64_t, WT_CAST_(uint64_t, value), WT_TYPE_SIGNED)
WT_DEFINE_VALUE_(unsigned, uint64_t, value, WT_TYPE_UNSIGNED)
WT_DEFINE_VALUE_(flag, unsigned, value, WT_TYPE_FLAG)
WT_DEFINE_VALUE_(pointer, const volatile void *, WT_ADDRESS_(value), WT_TYPE_POINTER)
WT_DEFINE_VALUE_(double, double, wt_bits_(value), WT_TYPE_DOUBLE)
WT_DEFINE_VALUE_(long_double, long double, wt_bits_(WT_CAST_(double, value)), WT_TYPE_DOUBLE)
WT_DEFINE_VALUE_(float, float, wt_bits_(WT_CAST_(double, value)), WT_TYPE_FLOAT)
WT_DEFINE_VALUE_(text, const char *, WT_ADDRESS_(value), WT_TYPE_TEXT)

/* clang-format off */
#ifdef __cplusplus
extern "C++" {
#include <type_traits>

WT_INLINE_ wt_value wt_value_(bool value) { return wt_flag_(value); }
WT_INLINE_ wt_value wt_value_(float value) { return wt_float_(value); }
WT_INLINE_ wt_value wt_value_(double value) { return wt_double_(value); }
WT_INLINE_ wt_value wt_value_(long double value) { return wt_long_double_(value); }
WT_INLINE_ wt_value wt_value_(const char *value) { return wt_text_(value); }
WT_INLINE_ wt_value wt_value_(const volatile void *value) { return wt_pointer_(value); }
WT_INLINE_ wt_value wt_value_(decltype(nullptr)) { return wt_text_(nullptr); }

template <class T, typename std::enable_if<std::is_integral<T>::value || std::is_enum<T>::value, int>::type = 0>
WT_INLINE_ wt_value wt_value_(T value)
{
	return std::is_unsigned<T>::value ? wt_unsigned_(static_cast<uint64_t>(value))
	                                  : wt_signed_(static_cast<int64_t>(value));
}

/* Such as std::string and std::string_view. */
template <class T, typename std::enable_if<std::is_same<typename T::traits_type::char_type, char>::value, int>::type = 0>
WT_INLINE_ wt_value wt_value_(const T &value)
{
	return {WT_ADDRESS_(value.size() ? value.data() : ""), WT_TYPE_TEXT,
	        static_cast<uint32_t>(value.size() < INT32_MAX ? value.size() : INT32_MAX)};
}

template <size_t count> struct wt_values_ { wt_value items[count]; };
}
#define WT_VALUE_(name, value) wt_value_(value),
/* One expression, so that a temporary string lives until it has been copied. */
#define WT_VALUES_(count, ...) wt_values_<(count) ? (count) : 1>{{__VA_ARGS__}}.items
#else
/* The conditional gives small integers, enumerations and bit fields a plain type. */
#define WT_VALUE_(name, value) \
	_Generic((value), _Bool: wt_flag_, default: _Generic(0 ? 0 : (value), \
		int: wt_signed_, long: wt_signed_, long long: wt_signed_, \
		unsigned: wt_unsigned_, unsigned long: wt_unsigned_, unsigned long long: wt_unsigned_, \
		float: wt_float_, double: wt_double_, long double: wt_long_double_, \
		char *: wt_text_, const char *: wt_text_, default: wt_pointer_))(value),
#define WT_VALUES_(count, ...) ((const struct wt_value[]){__VA_ARGS__ {0, 0, 0}})
#endif

#define WT_JOIN_(a, b) WT_JOIN_NOW_(a, b)
#define WT_JOIN_NOW_(a, b) a##b
#define WT_APPLY_(macro, ...) macro(__VA_ARGS__)
#define WT_FIRST_(first, ...) first

/* A provider in parentheses opens into four arguments, which push the defaults aside. */
#define WT_OPEN_(name, level, keywords) ~, name, level, keywords
#define WT_NAME_(mark, name, ...) name
#define WT_CLASS_(mark, name, level, keywords, ...) keywords, level
#define WT_PART_(part, provider) WT_APPLY_(part, WT_OPEN_ provider, provider, WT_INFO, 0, ~)

#define WT_FIELD_NAME_(name, value) name,
#define WT_FIELD_ONE_(name, value) +1
#define WT_FIELD_COUNT_(...) (0 WT_PAIRS_(WT_FIELD_ONE_, __VA_ARGS__))

#define WT_SITE_(kind, provider, ...) \
	WT_CONSTANT_ const char *const wt_names_[] = {WT_PART_(WT_NAME_, provider), WT_FIRST_(__VA_ARGS__, ~), \
	                                              WT_PAIRS_(WT_FIELD_NAME_, __VA_ARGS__)}; \
	static struct wt_site wt_site_ = {wt_names_, WT_PART_(WT_CLASS_, provider), kind, \
	                                  WT_FIELD_COUNT_(__VA_ARGS__), 0, 0, {0}}

/* The empty statement keeps the call from becoming a jump, which would leave the caller out of the stack. */
#define WT_WRITE_(kind, provider, ...) \
	__extension__({ \
		WT_SITE_(kind, provider, __VA_ARGS__); \
		wt_span wt_made_ = 0; \
		if (WT_IS_WANTED_(wt_site_)) { \
			wt_made_ = wt_write(&wt_site_, (WT_VALUES_(WT_FIELD_COUNT_(__VA_ARGS__), \
			                                           WT_PAIRS_(WT_VALUE_, __VA_ARGS__)))); \
			__asm__ volatile(""); \
		} \
		wt_made_; \
	})

/* Applies F to each name and value after the event's name. */
#define WT_PAIRS_(F, ...) WT_JOIN_(WT_PAIRS_, WT_JOIN_(WT_COUNT_(__VA_ARGS__), _))(F, __VA_ARGS__)
#define WT_COUNT_(...) WT_34TH_(__VA_ARGS__, \
	33, 0, 31, 0, 29, 0, 27, 0, 25, 0, 23, 0, 21, 0, 19, 0, 17, 0, 15, 0, 13, 0, 11, 0, \
	9, 0, 7, 0, 5, 0, 3, 0, 1, ~)
#define WT_34TH_(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v, w, x, y, z, A, B, C, D, E, F, G, \
	count, ...) count
#define WT_PAIRS_0_(...) each_field_needs_a_name_and_a_value
#define WT_PAIRS_1_(F, n)
#define WT_PAIRS_3_(F, n, k, v) F(k, v)
#define WT_PAIRS_5_(F, n, k, v, ...) F(k, v) WT_PAIRS_3_(F, n, __VA_ARGS__)
#define WT_PAIRS_7_(F, n, k, v, ...) F(k, v) WT_PAIRS_5_(F, n, __VA_ARGS__)
#define WT_PAIRS_9_(F, n, k, v, ...) F(k, v) WT_PAIRS_7_(F, n, __VA_ARGS__)
#define WT_PAIRS_11_(F, n, k, v, ...) F(k, v) WT_PAIRS_9_(F, n, __VA_ARGS__)
#define WT_PAIRS_13_(F, n, k, v, ...) F(k, v) WT_PAIRS_11_(F, n, __VA_ARGS__)
#define WT_PAIRS_15_(F, n, k, v, ...) F(k, v) WT_PAIRS_13_(F, n, __VA_ARGS__)
#define WT_PAIRS_17_(F, n, k, v, ...) F(k, v) WT_PAIRS_15_(F, n, __VA_ARGS__)
#define WT_PAIRS_19_(F, n, k, v, ...) F(k, v) WT_PAIRS_17_(F, n, __VA_ARGS__)
#define WT_PAIRS_21_(F, n, k, v, ...) F(k, v) WT_PAIRS_19_(F, n, __VA_ARGS__)
#define WT_PAIRS_23_(F, n, k, v, ...) F(k, v) WT_PAIRS_21_(F, n, __VA_ARGS__)
#define WT_PAIRS_25_(F, n, k, v, ...) F(k, v) WT_PAIRS_23_(F, n, __VA_ARGS__)
#define WT_PAIRS_27_(F, n, k, v, ...) F(k, v) WT_PAIRS_25_(F, n, __VA_ARGS__)
#define WT_PAIRS_29_(F, n, k, v, ...) F(k, v) WT_PAIRS_27_(F, n, __VA_ARGS__)
#define WT_PAIRS_31_(F, n, k, v, ...) F(k, v) WT_PAIRS_29_(F, n, __VA_ARGS__)
#define WT_PAIRS_33_(F, n, k, v, ...) F(k, v) WT_PAIRS_31_(F, n, __VA_ARGS__)
/* clang-format on */

#endif
