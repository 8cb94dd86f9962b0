// A module's stream: CodeView symbol records, and then subsections with its lines.
#include "symbols/pdb/lookup.h"

enum {
	S_THUNK32 = 0x1102,
	S_LPROC32 = 0x110f,
	S_GPROC32 = 0x1110,
	S_SEPCODE = 0x1132,
	S_LPROC32_ID = 0x1146,
	S_GPROC32_ID = 0x1147,
	S_INLINESITE = 0x114d,
	S_INLINESITE_END = 0x114e,
	S_LPROC32_DPC = 0x1155,
	S_LPROC32_DPC_ID = 0x1156,
	S_INLINESITE2 = 0x115d
};

enum {
	SUBSECTION_LINES = 0xf2,
	SUBSECTION_FILES = 0xf4,
	SUBSECTION_INLINEES = 0xf6
};

// The steps of the program that gives an inlined call's ranges of code and their lines.
enum {
	STEP_END,
	STEP_SET_OFFSET,
	STEP_SET_PART,
	STEP_OFFSET,
	STEP_LENGTH,
	STEP_FILE,
	STEP_LINE,
	STEP_OFFSET_AND_LINE = 11,
	STEP_LENGTH_AND_OFFSET
};

enum {
	LINE_MASK = 0xffffff,
	LINE_HIDDEN = 0xfeefee,
	LINE_STEPPED_OVER = 0xf00f00,
	MOST_INLINED = 127
};

#define NO_FILE UINT32_MAX

struct source_line {
	uint32_t file, line; // the file is an offset into the module's list
};

struct module {
	struct pdb_lookup *lookup;
	struct buffer bytes;
	struct cursor files;
	VEC(struct source_line) inlinee_starts;
	struct idmap inlinees;  // from ids to positions in inlinee_starts, from 1
	struct idmap functions; // from places to the offsets of names in `bytes`

	// The function whose records are being read.
	uint64_t start;
	bool has_spots;
	uint32_t depth;
};

static void module_cleanup(struct module *module)
{
	buffer_cleanup(&module->bytes);
	vec_free(&module->inlinee_starts);
	idmap_cleanup(&module->inlinees);
	idmap_cleanup(&module->functions);
}

static struct location locate(const struct module *module, const char *function, struct source_line source)
{
	struct cursor entry = cursor_at(module->files.at, module->files.left, source.file);
	uint32_t name = cursor_u32(&entry);
	if (entry.failed || source.line == LINE_HIDDEN || source.line == LINE_STEPPED_OVER)
		return (struct location){function};
	return (struct location){function, pdb_file_name(module->lookup, name), source.line};
}

// Each file has a block, and blocks may interleave. So a line marks the first spot at or after it, and a spot that is
// left without a mark shares the line of the one before. Inlined code can come before the first line, and gets that.
static void read_lines(struct module *module, struct cursor lines)
{
	struct pdb_lookup *lookup = module->lookup;
	uint64_t start = cursor_place(&lines);
	cursor_u16(&lines);
	struct pdb_spots spots = pdb_spots_in(lookup, start, cursor_u32(&lines));
	// Of the functions that the linker has folded into one, the first gives the lines, as it gives the name.
	if (spots.first < spots.end && spots.first->line_place >= start)
		return;
	uint64_t first_place = UINT64_MAX;
	struct source_line first = {NO_FILE};
	while (spots.first < spots.end && lines.left) {
		uint32_t file = cursor_u32(&lines), count = cursor_u32(&lines);
		struct cursor block = cursor_split(&lines, (uint64_t)cursor_u32(&lines) - 12);
		while (count-- && block.left >= 8) {
			uint64_t place = start + cursor_u32(&block);
			struct source_line source = {file, cursor_u32(&block) & LINE_MASK};
			if (place < first_place) {
				first_place = place;
				first = source;
			}
			struct pdb_spot *spot = pdb_spot_from(lookup, place);
			if (spot < spots.end && place >= spot->line_place) {
				spot->line_place = place;
				spot->real = locate(module, spot->real.function, source);
			}
		}
	}
	if (spots.first < spots.end && spots.first->place < first_place) {
		spots.first->line_place = start;
		spots.first->real = locate(module, spots.first->real.function, first);
	}
	SPOTS_FOR(spot, lookup, spots)
		if (spot > spots.first && spot->line_place < spot[-1].line_place) {
			spot->line_place = spot[-1].line_place;
			spot->real = (struct location){spot->real.function, spot[-1].real.file, spot[-1].real.line};
		}
}

static void read_inlinees(struct module *module, struct cursor list)
{
	bool has_more_files = cursor_u32(&list);
	while (list.left >= 12) {
		uint32_t id = cursor_u32(&list), file = cursor_u32(&list);
		vec_push(&module->inlinee_starts, (struct source_line){file, cursor_u32(&list)});
		*idmap_slot(&module->inlinees, id) = module->inlinee_starts.count;
		if (has_more_files)
			cursor_take(&list, (uint64_t)cursor_u32(&list) * sizeof(uint32_t));
	}
}

static void keep_files(struct module *module, struct cursor files)
{
	module->files = files;
}

static void each_subsection(struct module *module, struct cursor list, uint32_t wanted,
                            void (*read)(struct module *module, struct cursor body))
{
	while (list.left) {
		uint32_t kind = cursor_u32(&list), size = cursor_u32(&list);
		struct cursor body = cursor_split(&list, size);
		cursor_take(&list, -size % 4);
		if (kind == wanted)
			read(module, body);
	}
}

static uint32_t cursor_operand(struct cursor *steps)
{
	uint32_t value = cursor_u8(steps);
	unsigned more_bytes = value < 0x80 ? 0 : value < 0xc0 ? 1 : 3;
	value &= more_bytes ? 0x3f : 0x7f;
	while (more_bytes--)
		value = value << 8 | cursor_u8(steps);
	return value;
}

static uint32_t signed_operand(uint32_t operand)
{
	return operand & 1 ? -(operand >> 1) : operand >> 1;
}

struct inlined_range {
	bool is_open;
	uint32_t offset;
	struct source_line source;
};

static void end_range(struct module *module, uint32_t id, struct inlined_range *range, uint32_t length)
{
	struct pdb_lookup *lookup = module->lookup;
	if (!EXCHANGE(range->is_open, false))
		return;
	struct pdb_spots spots = pdb_spots_in(lookup, module->start + range->offset, length);
	SPOTS_FOR(spot, lookup, spots)
		if (spot->inlined.count + 1 == module->depth)
			vec_push(&spot->inlined, locate(module, pdb_id_name(lookup, id), range->source));
}

static void read_inlined_call(struct module *module, uint32_t id, struct cursor steps)
{
	uint32_t known = idmap_get(&module->inlinees, id), offset = 0;
	struct source_line source = known ? module->inlinee_starts.items[known - 1] : (struct source_line){0};
	struct inlined_range range = {0};
	for (uint32_t step; (step = cursor_operand(&steps)) != STEP_END;) {
		uint32_t operand = cursor_operand(&steps), advance = operand;
		switch (step) {
		case STEP_SET_OFFSET:
			offset = operand;
			continue;
		case STEP_SET_PART:
			if (operand) // offsets now count from a separated part of the function
				return;
			continue;
		case STEP_LENGTH:
			end_range(module, id, &range, operand);
			offset += operand;
			continue;
		case STEP_FILE:
			source.file = operand;
			continue;
		case STEP_LINE:
			source.line += signed_operand(operand);
			continue;
		case STEP_OFFSET_AND_LINE:
			source.line += signed_operand(operand >> 4);
			advance = operand & 0xf;
			break;
		case STEP_LENGTH_AND_OFFSET:
			advance = cursor_operand(&steps);
			break;
		case STEP_OFFSET:
			break;
		default:
			continue;
		}
		offset += advance;
		end_range(module, id, &range, offset > range.offset ? offset - range.offset : 0);
		range = (struct inlined_range){true, offset, known ? source : (struct source_line){NO_FILE}};
		if (step == STEP_LENGTH_AND_OFFSET)
			end_range(module, id, &range, operand);
	}
}

// Where the linker has folded equal functions into one, the first gives the name.
static void begin_function(struct module *module, uint64_t start, uint32_t size, const char *name)
{
	struct pdb_lookup *lookup = module->lookup;
	struct pdb_spots spots = pdb_spots_in(lookup, start, *name ? size : 0);
	const char *kept = NULL;
	SPOTS_FOR(spot, lookup, spots) {
		if (spot->real.function)
			continue;
		if (!kept)
			kept = *name == '?' ? pdb_public_name(lookup, name)
			                    : arena_text(lookup->arena, name, strlen(name));
		spot->real.function = kept;
	}
	module->start = start;
	module->has_spots = kept;
	module->depth = 0;
}

static void read_function(struct module *module, struct cursor record)
{
	cursor_take(&record, 12);
	uint32_t size = cursor_u32(&record);
	cursor_take(&record, 12);
	uint64_t start = cursor_place(&record);
	cursor_u8(&record);
	const char *name = cursor_string(&record);
	if (!record.failed)
		*idmap_slot(&module->functions, start) = name - module->bytes.items;
	begin_function(module, start, size, name);
}

static void read_thunk(struct module *module, struct cursor record)
{
	cursor_take(&record, 12);
	uint64_t start = cursor_place(&record);
	uint16_t size = cursor_u16(&record);
	cursor_u8(&record);
	begin_function(module, start, size, cursor_string(&record));
}

// A part of a function that the optimiser has moved away, such as its cold paths.
static void read_separated_part(struct module *module, struct cursor record)
{
	cursor_take(&record, 8);
	uint32_t size = cursor_u32(&record);
	cursor_u32(&record);
	uint32_t offset = cursor_u32(&record), parent_offset = cursor_u32(&record);
	uint64_t start = place_of(cursor_u16(&record), offset);
	uint32_t name = idmap_get(&module->functions, place_of(cursor_u16(&record), parent_offset));
	begin_function(module, start, size, name ? module->bytes.items + name : "");
}

static void read_symbol(struct module *module, uint16_t kind, struct cursor record)
{
	switch (kind) {
	case S_LPROC32:
	case S_GPROC32:
	case S_LPROC32_ID:
	case S_GPROC32_ID:
	case S_LPROC32_DPC:
	case S_LPROC32_DPC_ID:
		read_function(module, record);
		break;
	case S_THUNK32:
		read_thunk(module, record);
		break;
	case S_SEPCODE:
		read_separated_part(module, record);
		break;
	case S_INLINESITE:
	case S_INLINESITE2:
		if (++module->depth <= MOST_INLINED && module->has_spots) {
			cursor_take(&record, 8);
			uint32_t id = cursor_u32(&record);
			cursor_take(&record, kind == S_INLINESITE2 ? 4 : 0);
			read_inlined_call(module, id, record);
		}
		break;
	case S_INLINESITE_END:
		module->depth -= module->depth > 0;
		break;
	default:
		break;
	}
}

void pdb_describe_module(struct pdb_lookup *lookup, const struct dbi_module *entry)
{
	SCOPED(module) struct module module = {lookup};
	uint64_t size = (uint64_t)entry->symbols_bytes + entry->old_lines_bytes + entry->lines_bytes;
	struct cursor stream = msf_read(lookup->msf, entry->stream, size, &module.bytes);
	struct cursor symbols = cursor_split(&stream, entry->symbols_bytes);
	cursor_take(&stream, entry->old_lines_bytes);
	each_subsection(&module, stream, SUBSECTION_FILES, keep_files);
	each_subsection(&module, stream, SUBSECTION_INLINEES, read_inlinees);
	each_subsection(&module, stream, SUBSECTION_LINES, read_lines);
	cursor_u32(&symbols);
	while (symbols.left) {
		uint16_t kind;
		struct cursor record = cursor_record(&symbols, &kind);
		read_symbol(&module, kind, record);
	}
}
