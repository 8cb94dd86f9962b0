// The library behind wholetrace.h: which sites a recording wants, and their records (base/provider_records.h).
#include <errno.h>
#include <stdlib.h>

#include "base/provider_records.h"
#include "channel.h"
#include "stacks/capture.h"
#include "wholetrace.h"

#define SAME(a, b) ((int)(a) == (int)(b))
_Static_assert(SAME(WT_KIND_EVENT, PROVIDER_EVENT) && SAME(WT_KIND_BEGIN, PROVIDER_BEGIN) &&
                       SAME(WT_KIND_FRAME, PROVIDER_FRAME) && SAME(WT_KIND_COUNTER, PROVIDER_COUNTER),
               "kinds are written as they are");
_Static_assert(SAME(WT_TYPE_SIGNED, PROVIDER_SIGNED) && SAME(WT_TYPE_UNSIGNED, PROVIDER_UNSIGNED) &&
                       SAME(WT_TYPE_FLAG, PROVIDER_FLAG) && SAME(WT_TYPE_POINTER, PROVIDER_POINTER) &&
                       SAME(WT_TYPE_DOUBLE, PROVIDER_DOUBLE) && SAME(WT_TYPE_FLOAT, PROVIDER_FLOAT) &&
                       SAME(WT_TYPE_TEXT, PROVIDER_TEXT),
               "types are written as they are");

// The words of a site's `memory`. Each is read and written whole, so threads that race only repeat each other's work.
enum {
	MEMORY_CHOICE, // the gate << 32 | slots that want a stack << CHANNEL_SLOTS | slots that want the site
	MEMORY_IDS     // for each slot: its epoch << 32 | the site's definition
};
_Static_assert(sizeof(((struct wt_site *)0)->memory) == (MEMORY_IDS + CHANNEL_SLOTS) * sizeof(uint64_t), "one each");

static uint32_t token_blocks;
static __thread uint64_t last_token __attribute__((tls_model("initial-exec")));

// Exported, so that where one copy of the library stands in for others, it is that one which starts.
__attribute__((visibility("default"))) void wt_start_(void);
void wt_start_(void)
{
	static bool is_started;
	if (__atomic_exchange_n(&is_started, true, __ATOMIC_ACQ_REL))
		return;
	stack_capture_init();
	channel_open(CHANNEL_PROVIDERS);
}

__attribute__((constructor(101))) static void start(void)
{
	wt_start_();
}

static int lower(char letter)
{
	return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
}

// As fnmatch with * and ?, in any case; but that may allocate.
static bool matches(const char *pattern, const char *end, const char *name)
{
	const char *after_star = NULL, *retry = NULL;
	while (*name) {
		if (pattern < end && *pattern == '*') {
			after_star = ++pattern;
			retry = name;
		} else if (pattern < end && (*pattern == '?' || lower(*pattern) == lower(*name))) {
			pattern++;
			name++;
		} else if (after_star) {
			pattern = after_star;
			name = ++retry;
		} else {
			return false;
		}
	}
	while (pattern < end && *pattern == '*')
		pattern++;
	return pattern == end;
}

// The site's bits of the choice, as if for slot 0.
static uint32_t judge(const struct wt_site *site, const char *request)
{
	uint32_t bits = 0;
	for (const char *end; (end = strchr(request, '\n')); request = end + 1) {
		char *at;
		uint64_t keywords = strtoull(request, &at, 16);
		unsigned long level = strtoul(at, &at, 10), stacks = strtoul(at, &at, 10);
		if ((site->level & ~WT_STACK) > (int)level || (site->keywords && !(site->keywords & keywords)) ||
		    !matches(at + 1, end, site->names[0]))
			continue;
		bool has_stack = stacks == PROVIDER_STACKS_ALWAYS ||
		                 (stacks == PROVIDER_STACKS_IF_ASKED && site->level & WT_STACK);
		bits |= 1 | (has_stack && site->kind != WT_KIND_COUNTER) << CHANNEL_SLOTS;
	}
	return bits;
}

static __attribute__((noinline)) uint32_t choose(struct wt_site *site, uint32_t gate)
{
	int saved = errno;
	uint32_t choice = 0;
	CHANNEL_EACH_SLOT(slot, site->field_count <= PROVIDER_MOST_FIELDS ? gate : 0)
		choice |= judge(site, channel_request(slot)) << slot;
	__atomic_store_n(&site->memory[MEMORY_CHOICE], (uint64_t)gate << 32 | choice, __ATOMIC_RELAXED);
	__atomic_store_n(choice ? &site->heard_gate : &site->quiet_gate, gate, __ATOMIC_RELAXED);
	errno = saved;
	return choice;
}

static inline uint32_t choice_of(struct wt_site *site, uint32_t gate)
{
	uint64_t known = __atomic_load_n(&site->memory[MEMORY_CHOICE], __ATOMIC_RELAXED);
	return __builtin_expect(known >> 32 == gate, 1) ? (uint32_t)known : choose(site, gate);
}

int wt_is_wanted(struct wt_site *site)
{
	return choice_of(site, channel_gate()) != 0;
}

static __attribute__((noinline)) uint32_t define(struct wt_site *site, const struct wt_value *values, unsigned slot)
{
	struct {
		struct provider_site head;
		char names[(2 + PROVIDER_MOST_FIELDS) * (PROVIDER_NAME_BYTES + 1)];
	} definition;
	definition.head = (struct provider_site){site->field_count};
	for (unsigned i = 0; i < site->field_count; i++)
		definition.head.field_types[i] = values[i].type;
	char *at = definition.names;
	for (unsigned i = 0; i < 2U + site->field_count; i++) {
		at = mempcpy(at, site->names[i], strnlen(site->names[i], PROVIDER_NAME_BYTES));
		*at++ = '\0';
	}
	uint64_t epoch = channel_epoch(slot);
	uint32_t id = channel_define(slot, &definition, at - (char *)&definition);
	if (id)
		__atomic_store_n(&site->memory[MEMORY_IDS + slot], epoch << 32 | id, __ATOMIC_RELEASE);
	else
		channel_lose(slot);
	return id;
}

static inline uint32_t id_of(struct wt_site *site, const struct wt_value *values, unsigned slot)
{
	uint64_t known = __atomic_load_n(&site->memory[MEMORY_IDS + slot], __ATOMIC_ACQUIRE);
	return __builtin_expect(known >> 32 == channel_epoch(slot) && known, 1) ? (uint32_t)known
	                                                                        : define(site, values, slot);
}

// Unique in the process, with the low bits free. A thread takes them in blocks.
static inline wt_span next_token(void)
{
	enum {
		BLOCK_BITS = 24
	};
	// Atomic, and with the start of each block left out, for the sake of signal handlers.
	uint64_t step = 1 << CHANNEL_SLOTS, token = __atomic_fetch_add(&last_token, step, __ATOMIC_RELAXED);
	if (__builtin_expect(token >> BLOCK_BITS && (token + step) % (1 << BLOCK_BITS) >= 64 * step, 1))
		return token;
	token = (uint64_t)__atomic_add_fetch(&token_blocks, 1, __ATOMIC_RELAXED) << BLOCK_BITS | 64 * step;
	last_token = token + step;
	return token;
}

// Returns the bytes that the text takes, all together.
static __attribute__((noinline)) uint32_t measure_text(const struct wt_value *values, unsigned count, uint32_t *lengths)
{
	uint32_t left = PROVIDER_TEXT_BYTES, total = 0;
	for (unsigned i = 0; i < count; i++) {
		if (values[i].type != WT_TYPE_TEXT || !values[i].bits)
			continue;
		uint32_t length = values[i].length == WT_TERMINATED ? strnlen((const char *)values[i].bits, left)
		                                                    : values[i].length;
		lengths[i] = length < left ? length : left;
		left -= lengths[i];
		total += (lengths[i] + 7) & ~7U;
	}
	return total;
}

static inline void put_values(uint64_t *at, const struct wt_value *values, unsigned count, const uint32_t *lengths)
{
	for (unsigned i = 0; i < count; i++) {
		if (!lengths || values[i].type != WT_TYPE_TEXT) {
			*at++ = values[i].bits;
		} else if (!values[i].bits) {
			*at++ = PROVIDER_NO_TEXT;
		} else {
			*at++ = lengths[i];
			memcpy(at, (const char *)values[i].bits, lengths[i]);
			at += (lengths[i] + 7) / 8;
		}
	}
}

// What a record holds.
struct content {
	const struct wt_value *values;
	const uint32_t *lengths; // NULL if there is no text
	uint32_t text_bytes, stack;
	wt_span token;
	uint64_t ticks;
};

static inline __attribute__((always_inline)) bool put_record(struct wt_site *site, const struct content *content,
                                                             unsigned slot, bool has_stack)
{
	unsigned count = site->field_count;
	uint32_t id = id_of(site, content->values, slot);
	uint32_t bytes = (count + has_stack + !!content->token) * sizeof(uint64_t) + content->text_bytes;
	struct channel_write write;
	uint64_t *at = id ? channel_begin(&write, slot, bytes) : NULL;
	if (!at)
		return false;
	if (has_stack)
		*at++ = content->stack;
	if (content->token)
		*at++ = content->token;
	put_values(at, content->values, count, content->lengths);
	channel_end(&write, site->kind | (has_stack ? PROVIDER_HAS_STACK : 0), id, content->ticks, bytes);
	return true;
}

static __attribute__((noinline)) wt_span write_any(struct wt_site *site, const struct wt_value *values, uint32_t gate,
                                                   uint32_t choice, const void *frame)
{
	uint32_t lengths[PROVIDER_MOST_FIELDS] = {0}, written = 0;
	struct content content = {values, lengths, measure_text(values, site->field_count, lengths)};
	content.stack = choice >> CHANNEL_SLOTS ? stack_capture(gate, frame) : 0;
	content.token = site->kind == WT_KIND_BEGIN ? next_token() : 0;
	content.ticks = channel_ticks();
	CHANNEL_EACH_SLOT(slot, choice)
		written |= (uint32_t)put_record(site, &content, slot, choice >> CHANNEL_SLOTS >> slot & 1) << slot;
	return content.token && written ? content.token | written : 0;
}

wt_span wt_write(struct wt_site *site, const struct wt_value *values)
{
	uint32_t gate = channel_gate(), choice = choice_of(site, gate);
	if (!choice)
		return 0;
	// The usual case has one recording, no stack and no text.
	bool is_plain = !(choice & (choice - 1));
	for (unsigned i = 0; i < site->field_count; i++)
		is_plain &= values[i].type != WT_TYPE_TEXT;
	if (!is_plain) {
		wt_span span = write_any(site, values, gate, choice, __builtin_frame_address(0));
		// The frame must still be there.
		__asm__ volatile("");
		return span;
	}
	struct content content = {values, .token = site->kind == WT_KIND_BEGIN ? next_token() : 0,
	                          .ticks = channel_ticks()};
	return put_record(site, &content, __builtin_ctz(choice), false) && content.token ? content.token | choice : 0;
}

void wt_write_end(wt_span span)
{
	uint32_t slots = channel_gate() & span & CHANNEL_SLOT_BITS;
	uint64_t ticks = slots ? channel_ticks() : 0;
	CHANNEL_EACH_SLOT(slot, slots) {
		struct channel_write write;
		uint64_t *token = channel_begin(&write, slot, sizeof(*token));
		if (!token)
			continue;
		*token = span & ~(wt_span)CHANNEL_SLOT_BITS;
		channel_end(&write, PROVIDER_END, 0, ticks, sizeof(*token));
	}
}
