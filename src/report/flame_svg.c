#include "report/flame_svg.h"

#include <inttypes.h>
#include <math.h>
#include <xxhash.h>

#include "base/embed.h"

EMBED(flame_style, "report/flame.css");
EMBED(flame_script, "report/flame.js");

// In pixels; flame.js and flame.css agree with these.
enum {
	HEADER_HEIGHT = 84,
	ROW_HEIGHT = 19,
	LETTER_WIDTH = 7,
	ASSUMED_WIDTH = 1200, // for labels, until the script measures the window
};

enum {
	LONGEST_NAME = 2000 // in columns; a name is repeated in each of its boxes
};

static void add_xml(struct buffer *svg, struct string text, size_t width)
{
	SCOPED(buffer) struct buffer escaped = {0}, fitted = {0};
	text.length = MIN(text.length, 4 * width + 4);
	text_escape(&escaped, text, SYNTAX_TERMINAL);
	text_add_fitted(&fitted, string_in(&escaped), width, CUT_END);
	text_escape(svg, string_in(&fitted), SYNTAX_XML);
}

// A module has one hue and a function one shade of it, in every graph.
static void add_colour(struct buffer *svg, const struct flame_box *box, bool waiting)
{
	unsigned by_module = XXH3_64bits(box->module.text, box->module.length) % 1000;
	unsigned by_name = XXH3_64bits(box->name.text, box->name.length) % 1000;
	unsigned hue = 220, saturation = 14;
	if (box->kind == FLAME_KERNEL) {
		hue = (waiting ? 256 : 192) + by_name % 12;
		saturation = 48;
	} else if (box->kind == FLAME_USER) {
		hue = (waiting ? 160 : 6) + by_module * 42 / 1000 + by_name % 7;
		saturation = waiting ? 58 : 88;
	}
	buffer_printf(svg, "hsl(%u,%u%%,%u%%)", hue, saturation, 68 + by_name / 80);
}

static void add_change_colour(struct buffer *svg, const struct flame_box *box)
{
	double change = (double)(box->after - box->before) / (double)MAX(MAX(box->before, box->after), 1);
	buffer_printf(svg, "hsl(%d,%.0f%%,%.0f%%)", change > 0 ? 4 : 215, 90 * sqrt(fabs(change)),
	              88 - 22 * fabs(change));
}

static void add_amount(struct buffer *svg, const struct flame *flame, const struct flame_box *box, double share)
{
	if (!flame->compares)
		buffer_printf(svg, "%s, %.2f%%", flame->format(box->weight).text, share);
	else
		buffer_printf(svg, "%s%s, from %s to %s", box->after > box->before ? "+" : "",
		              flame->format(box->after - box->before).text, flame->format(box->before).text,
		              flame->format(box->after).text);
}

static void add_box(struct buffer *svg, const struct flame *flame, const struct flame_box *box, int64_t start)
{
	double whole = (double)flame->boxes[0].weight;
	double left = 100 * (double)start / whole, share = 100 * (double)box->weight / whole;
	uint64_t top = (uint64_t)box->depth * ROW_HEIGHT;
	buffer_printf(svg, "<g data-box=\"%u %" PRId64 " %" PRId64 "\"><title>", box->depth, start, box->weight);
	add_xml(svg, box->name, LONGEST_NAME);
	buffer_add_char(svg, '\n');
	add_xml(svg, box->module, LONGEST_NAME);
	buffer_add_char(svg, '\n');
	add_amount(svg, flame, box, share);
	buffer_add_text(svg, "</title>");
	buffer_printf(svg, "<rect x=\"%.4f%%\" y=\"%" PRIu64 "\" width=\"%.4f%%\" height=\"%d\" rx=\"2\" fill=\"", left,
	              top, share, ROW_HEIGHT - 1);
	if (flame->compares)
		add_change_colour(svg, box);
	else
		add_colour(svg, box, flame->waiting);
	buffer_printf(svg, "\"/><text x=\"%.4f%%\" dx=\"4\" y=\"%" PRIu64 "\">", left, top + 13);
	size_t letters = (size_t)(share * ASSUMED_WIDTH / 100 / LETTER_WIDTH);
	if (letters > 3)
		add_xml(svg, box->name, letters - 1);
	buffer_add_text(svg, "</text></g>\n");
}

static bool is_drawn(const struct flame *flame, const struct flame_box *box)
{
	return box->weight > 0 && box->weight >= flame->boxes[0].weight / FLAME_FINEST_SHARE;
}

static void add_boxes(const struct flame *flame, struct output *out)
{
	SCOPED(vec) VEC(int64_t) next_start = {0}; // by depth
	for (size_t i = 0; i < flame->box_count; i++) {
		const struct flame_box *box = &flame->boxes[i];
		vec_extend_to(&next_start, (size_t)box->depth + 2);
		int64_t start = next_start.items[box->depth];
		next_start.items[box->depth + 1] = start;
		next_start.items[box->depth] += box->weight;
		if (is_drawn(flame, box))
			add_box(&out->pending, flame, box, start);
		output_drain(out);
	}
}

static void add_header(struct buffer *svg, const struct flame *flame)
{
	buffer_printf(svg, "<g id=\"header\"><rect width=\"100%%\" height=\"%d\"/>\n", HEADER_HEIGHT - 4);
	buffer_add_text(svg, "<text id=\"title\" x=\"1%\" y=\"27\">");
	add_xml(svg, string_of(flame->title), 70);
	buffer_add_text(svg, "</text>\n<text id=\"subtitle\" x=\"1%\" y=\"47\">");
	add_xml(svg, string_of(flame->subtitle), 130);
	buffer_add_text(svg, "</text>\n<text id=\"details\" x=\"1%\" y=\"70\"></text>\n"
	                     "<text id=\"matched\" x=\"99%\" y=\"54\" text-anchor=\"end\"></text></g>\n");
}

void flame_draw(const struct flame *flame, struct output *out)
{
	uint64_t rows = 1;
	for (size_t i = 0; i < flame->box_count; i++)
		if (is_drawn(flame, &flame->boxes[i]))
			rows = MAX(rows, flame->boxes[i].depth + 1ULL);
	struct buffer *svg = &out->pending;
	buffer_printf(svg,
	              "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
	              "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"100%%\" height=\"%" PRIu64 "\">\n<title>",
	              HEADER_HEIGHT + rows * ROW_HEIGHT + 16);
	add_xml(svg, string_of(flame->title), 70);
	buffer_printf(svg,
	              "</title>\n<style>\n%s</style>\n<rect id=\"paper\" width=\"100%%\" height=\"100%%\"/>\n"
	              "<svg id=\"boxes\" x=\"1%%\" y=\"%d\" width=\"98%%\">\n",
	              flame_style, HEADER_HEIGHT);
	add_boxes(flame, out);
	buffer_add_text(svg, "</svg>\n");
	add_header(svg, flame);
	buffer_printf(svg, "<script><![CDATA[\n%s]]></script>\n</svg>\n", flame_script);
}
