// Folded stacks: on each line, frames joined by `;` and then a weight (docs/import/text.md).
#include <ctype.h>
#include <inttypes.h>
#include <math.h>

#include "base/parse.h"
#include "import/named_frames.h"
#include "import/text_file.h"
#include "trace/plain_weights.h"
#include "trace/unknown_cpu.h"

enum {
	LONGEST_LINE = 16 << 20,
	LONGEST_NUMBER = 40,
	MOST_DECIMALS = 6,
	MOST_SINGLE_SAMPLES = 2000000 // up to this total, each unit of weight is a sample
};

// A sample's weight has 32 bits, so this total takes about two million.
#define LARGEST_TOTAL 1e16L

struct line {
	struct string stack; // not terminated
	long double weight;
};

enum line_kind {
	LINE_BLANK,
	LINE_COMMENT,
	LINE_INVALID,
	LINE_STACK
};

struct folded {
	struct named_frames frames;
	VEC(long double) weights; // by stack
	long double total;
	int decimals; // that the weights need
	struct buffer partial_line;
	char line_end;
	uint64_t line_count, invalid_count, first_invalid;
};

static enum line_kind parse_line(const char *start, size_t length, struct line *line)
{
	struct string text = trimmed_part(start, length);
	if (!text.length)
		return LINE_BLANK;
	if (text.text[0] == '#' && (text.length == 1 || isspace((uint8_t)text.text[1])))
		return LINE_COMMENT;
	size_t split = text.length;
	while (split && !isspace((uint8_t)text.text[split - 1]))
		split--;
	char number[LONGEST_NUMBER + 1] = "", *end;
	size_t digits = text.length - split;
	if (!split || digits > LONGEST_NUMBER || length > LONGEST_LINE || memchr(text.text, 0, text.length))
		return LINE_INVALID;
	memcpy(number, text.text + split, digits);
	*line = (struct line){trimmed_part(text.text, split), strtold(number, &end)};
	bool is_number = !*end && strspn(number, "0123456789.eE+-") == digits;
	return is_number && line->weight >= 0 && line->weight < 1e30L ? LINE_STACK : LINE_INVALID;
}

// From the start of a file. With both, the carriage return is a space at the line's end.
static char line_end_of(const char *text, size_t size)
{
	return !memchr(text, '\n', size) && memchr(text, '\r', size) ? '\r' : '\n';
}

// Much text has a number at the end of some line. So most lines must be stacks, or else some must have several frames.
static bool recognises(struct cursor head)
{
	SCOPED(buffer) struct buffer text = {0};
	text_file_head(head, &text);
	if (strlen(buffer_text(&text)) < text.count)
		return false;
	char line_end = line_end_of(text.items, text.count);
	size_t counts[LINE_STACK + 1] = {0}, deep_count = 0;
	for (const char *at = text.items, *end; *at; at = end + (*end != 0)) {
		struct line line;
		end = strchrnul(at, line_end);
		enum line_kind kind = parse_line(at, end - at, &line);
		counts[kind]++;
		deep_count += kind == LINE_STACK && memchr(line.stack.text, ';', line.stack.length);
	}
	return counts[LINE_STACK] > 9 * counts[LINE_INVALID] || 4 * deep_count > counts[LINE_INVALID];
}

static bool is_whole(long double number)
{
	return fabsl(number - roundl(number)) <= number * 1e-15L;
}

static void add_line(struct folded *folded, const char *text, size_t length)
{
	struct line line;
	enum line_kind kind = parse_line(text, length, &line);
	folded->line_count++;
	if ((kind == LINE_COMMENT || kind == LINE_INVALID) && !folded->invalid_count++)
		folded->first_invalid = folded->line_count;
	if (kind != LINE_STACK || !line.weight)
		return;
	uint32_t stack = 0;
	for (const char *at = line.stack.text, *end = at + line.stack.length; at < end;) {
		const char *semicolon = memchr(at, ';', end - at);
		struct string label = {at, (semicolon ? semicolon : end) - at};
		if (label.length)
			stack = stack_tree_push(folded->frames.tree, stack,
			                        named_frame(&folded->frames, label, NULL, 0));
		at = semicolon ? semicolon + 1 : end;
	}
	vec_extend_to(&folded->weights, stack + 1);
	folded->weights.items[stack] += line.weight;
	folded->total += line.weight;
	while (folded->decimals < MOST_DECIMALS && !is_whole(line.weight * powl(10, folded->decimals)))
		folded->decimals++;
}

static bool add_text(void *context, const char *text, size_t size)
{
	struct folded *folded = context;
	struct buffer *partial = &folded->partial_line;
	if (!folded->line_end)
		folded->line_end = line_end_of(text, size);
	for (const char *end; size; size -= end + 1 - text, text = end + 1) {
		end = memchr(text, folded->line_end, size);
		size_t length = end ? (size_t)(end - text) : size;
		buffer_add(partial, text, MIN(length, LONGEST_LINE + 1 - partial->count));
		if (!end)
			break;
		add_line(folded, partial->items, EXCHANGE(partial->count, 0));
	}
	return true;
}

// The power of ten that makes whole numbers of the weights, and keeps their total within bounds.
static int choose_exponent(struct import *import, const struct folded *folded)
{
	int exponent = folded->decimals ? (folded->decimals + 2) / 3 * 3 : 0;
	while (folded->total * powl(10, exponent) > LARGEST_TOTAL)
		exponent -= 3;
	if (exponent)
		import_warn(import, "the weights %s, so each is shown %s by %.0Lf",
		            exponent > 0 ? "have fractions" : "are very large", exponent > 0 ? "multiplied" : "divided",
		            powl(10, abs(exponent)));
	return exponent;
}

static void write_samples(struct import *import, const struct folded *folded)
{
	int exponent = choose_exponent(import, folded);
	long double scale = powl(10, exponent);
	bool are_counts = !folded->decimals && folded->total <= MOST_SINGLE_SAMPLES;
	for (uint32_t stack = 0; stack < folded->weights.count; stack++)
		for (uint64_t left = llroundl(folded->weights.items[stack] * scale), part; left; left -= part) {
			part = are_counts ? 1 : MIN(left, UINT32_MAX);
			TRACE_ADD(import->writer, sample, .cpu = UNKNOWN_CPU, .weight_ns = part, .stack = stack);
		}
	TRACE_ADD(import->writer, checkpoint, .time_ns = 0);
}

static void folded_cleanup(struct folded *folded)
{
	named_frames_cleanup(&folded->frames);
	vec_free(&folded->weights);
	buffer_cleanup(&folded->partial_line);
}

static bool read_folded(struct import *import, struct error *err)
{
	SCOPED(folded) struct folded folded = {.frames.tree = &import->tree};
	import->is_cut = !text_file_each(import, add_text, &folded);
	if (!import->is_cut && folded.partial_line.count)
		add_line(&folded, folded.partial_line.items, folded.partial_line.count);
	if (!folded.weights.count)
		return fail(err, "it looks like folded stacks, but no line has a stack and a weight above 0");
	trace_writer_fact(import->writer, FACT_PLAIN_WEIGHTS, "1");
	if (folded.invalid_count)
		import_warn(import, "skipped %" PRIu64 " line%s without a stack and a weight, %s line %" PRIu64,
		            folded.invalid_count, folded.invalid_count == 1 ? "" : "s",
		            folded.invalid_count == 1 ? "which is" : "the first of them", folded.first_invalid);
	write_samples(import, &folded);
	return true;
}

const struct importer folded_importer = {"folded stacks", recognises, read_folded};
