#include "symbols/line_table.h"

#include <dwarf.h>

#include "base/buffer.h"
#include "base/parse.h"
#include "symbols/addresses.h"

enum {
	MOST_FILES = 1 << 20,
	PATH_MOST_BYTES = 4096,
	MOST_OVERLAPS = 16
};

struct header {
	struct cursor bytes;
	struct elf_file *file;
	size_t offset_bytes;
	struct section *strings, *line_strings;
};

static uint64_t read_sized(struct cursor *bytes, size_t size)
{
	uint64_t value = 0;
	cursor_read(bytes, &value, MIN(size, sizeof(value)));
	return value;
}

// Reads one field of a folder or a file: returns a number, or sets `text_out`.
static uint64_t read_field(struct header *header, uint64_t form, const char **text_out)
{
	struct cursor *bytes = &header->bytes;
	switch (form) {
	case DW_FORM_string:
		*text_out = cursor_string(bytes);
		return 0;
	case DW_FORM_strp:
	case DW_FORM_line_strp: {
		struct cursor pool =
		        section_bytes(header->file, form == DW_FORM_strp ? header->strings : header->line_strings);
		uint64_t offset = read_sized(bytes, header->offset_bytes);
		*text_out = offset < pool.left && !pool.at[pool.left - 1] ? (const char *)pool.at + offset : "";
		return 0;
	}
	case DW_FORM_udata:
		return cursor_uleb(bytes);
	case DW_FORM_data1:
		return cursor_u8(bytes);
	case DW_FORM_data2:
		return cursor_u16(bytes);
	case DW_FORM_data4:
		return cursor_u32(bytes);
	case DW_FORM_data8:
		return cursor_u64(bytes);
	case DW_FORM_data16:
	case DW_FORM_block:
		cursor_take(bytes, form == DW_FORM_block ? cursor_uleb(bytes) : 16);
		return 0;
	default:
		cursor_fail(bytes);
		return 0;
	}
}

// From version 5 on, each list starts with the layout of its entries.
static void read_described_list(struct header *header, struct line_files *list)
{
	unsigned field_count = cursor_u8(&header->bytes);
	struct cursor layout = header->bytes;
	for (unsigned i = 0; i < 2 * field_count; i++)
		cursor_uleb(&header->bytes);
	for (uint64_t left = cursor_uleb(&header->bytes); left && !header->bytes.failed && list->count < MOST_FILES;
	     left--) {
		struct line_file entry = {""};
		struct cursor fields = layout;
		for (unsigned i = 0; i < field_count; i++) {
			const char *text = "";
			uint64_t content = cursor_uleb(&fields);
			uint64_t number = read_field(header, cursor_uleb(&fields), &text);
			entry.name = content == DW_LNCT_path ? text : entry.name;
			entry.folder = content == DW_LNCT_directory_index ? number : entry.folder;
		}
		vec_push(list, entry);
	}
}

// Before version 5, lists count from 1 and end with an empty name.
static void read_plain_list(struct cursor *bytes, struct line_files *list, const char *first, bool has_details)
{
	vec_push(list, (struct line_file){first});
	while (bytes->left && *bytes->at && list->count < MOST_FILES) {
		const char *name = cursor_string(bytes);
		vec_push(list, (struct line_file){name, has_details ? cursor_uleb(bytes) : 0});
		if (has_details) {
			cursor_uleb(bytes); // time
			cursor_uleb(bytes); // size
		}
	}
	cursor_u8(bytes);
}

static bool read_header(struct line_table *table, struct header *header, unsigned version)
{
	struct cursor *bytes = &header->bytes;
	table->instruction_bytes = cursor_u8(bytes);
	cursor_take(bytes, version >= 4 ? 2 : 1); // operations per instruction, whether rows start as statements
	table->line_base = (int8_t)cursor_u8(bytes);
	table->line_range = cursor_u8(bytes);
	table->opcode_base = cursor_u8(bytes);
	table->operand_counts = cursor_take(bytes, (uint64_t)table->opcode_base - 1);
	if (version >= 5) {
		read_described_list(header, &table->folders);
		read_described_list(header, &table->files);
	} else {
		read_plain_list(bytes, &table->folders, table->build_folder, false);
		read_plain_list(bytes, &table->files, "", true);
	}
	return !bytes->failed && table->line_range && version >= 2 && version <= 5;
}

void line_table_read(struct line_table *table, struct elf_file *file, uint64_t offset, const char *build_folder)
{
	table->folders.count = table->files.count = 0;
	table->build_folder = build_folder ? build_folder : "";
	struct cursor all = section_bytes(file, elf_file_debug_section(file, "line"));
	cursor_take(&all, offset);
	uint64_t length = cursor_u32(&all);
	struct header header = {.file = file,
	                        .offset_bytes = length == UINT32_MAX ? 8 : 4,
	                        .strings = elf_file_debug_section(file, "str"),
	                        .line_strings = elf_file_debug_section(file, "line_str")};
	table->program = cursor_split(&all, length == UINT32_MAX ? cursor_u64(&all) : length);
	unsigned version = cursor_u16(&table->program);
	cursor_take(&table->program, version >= 5 ? 2 : 0); // sizes of addresses and segments
	header.bytes = cursor_split(&table->program, read_sized(&table->program, header.offset_bytes));
	if (!read_header(table, &header, version)) {
		cursor_fail(&table->program);
		table->files.count = 0;
	}
}

struct row {
	uint64_t address, file;
	uint32_t line;
};

struct machine {
	struct cursor program;
	struct row row, previous;
	bool in_sequence, discarded;
	struct line_answer *answers;
	size_t count, next; // the first answer at or after the previous row
	size_t fills_left;
};

// The previous row reaches up to this one.
static void add_row(struct machine *machine)
{
	if (!machine->in_sequence || machine->row.address < machine->previous.address) {
		machine->next = addresses_below(machine->answers, machine->count, sizeof(*machine->answers),
		                                machine->row.address);
		machine->in_sequence = true;
	}
	for (; !machine->discarded && machine->next < machine->count && machine->fills_left; machine->next++) {
		struct line_answer *answer = &machine->answers[machine->next];
		if (answer->address >= machine->row.address)
			break;
		machine->fills_left--;
		if (!answer->found)
			*answer = (struct line_answer){answer->address, machine->previous.file, machine->previous.line,
			                               true};
	}
	machine->previous = machine->row;
}

static void run_extended(struct machine *machine)
{
	struct cursor operands = cursor_split(&machine->program, cursor_uleb(&machine->program));
	uint8_t opcode = cursor_u8(&operands);
	if (opcode == DW_LNE_end_sequence) {
		add_row(machine);
		machine->row = (struct row){0, 1, 1};
		machine->in_sequence = false;
	} else if (opcode == DW_LNE_set_address) {
		machine->row.address = read_sized(&operands, operands.left);
		if (!machine->in_sequence)
			machine->discarded = address_is_discarded(machine->row.address);
	}
}

static void run_standard(const struct line_table *table, struct machine *machine, uint8_t opcode)
{
	struct cursor *program = &machine->program;
	struct row *row = &machine->row;
	switch (opcode) {
	case DW_LNS_copy:
		add_row(machine);
		break;
	case DW_LNS_advance_pc:
		row->address += cursor_uleb(program) * table->instruction_bytes;
		break;
	case DW_LNS_advance_line:
		row->line += (uint32_t)cursor_sleb(program);
		break;
	case DW_LNS_set_file:
		row->file = cursor_uleb(program);
		break;
	case DW_LNS_const_add_pc:
		row->address += (255 - table->opcode_base) / table->line_range * table->instruction_bytes;
		break;
	case DW_LNS_fixed_advance_pc:
		row->address += cursor_u16(program);
		break;
	default:
		for (unsigned i = 0; i < table->operand_counts[opcode - 1]; i++)
			cursor_uleb(program);
	}
}

void line_table_find(const struct line_table *table, struct line_answer *answers, size_t count)
{
	struct machine machine = {
	        table->program, {0, 1, 1}, .answers = answers, .count = count, .fills_left = count * MOST_OVERLAPS};
	while (machine.program.left) {
		uint8_t opcode = cursor_u8(&machine.program);
		if (opcode >= table->opcode_base) {
			unsigned step = opcode - table->opcode_base;
			machine.row.address += step / table->line_range * table->instruction_bytes;
			machine.row.line += table->line_base + step % table->line_range;
			add_row(&machine);
		} else if (opcode) {
			run_standard(table, &machine, opcode);
		} else {
			run_extended(&machine);
		}
	}
}

// Takes the last folder off a path, unless there is none to take.
static bool leave_folder(struct buffer *path)
{
	const char *text = buffer_text(path), *slash = strrchr(text, '/'), *last = slash ? slash + 1 : text;
	if (!*last || !strcmp(last, ".."))
		return false;
	path->count = slash ? MAX(slash - text, 1) : 0;
	return true;
}

// Goes on from `path` to `next`. "." and ".." are resolved, so that a header has one name in every unit.
static void follow(struct buffer *path, const char *next)
{
	if (*next == '/') {
		path->count = 0;
		buffer_add_char(path, '/');
	}
	const char *end = next + strnlen(next, PATH_MOST_BYTES);
	for (size_t length; next < end; next += length + 1) {
		const char *slash = memchr(next, '/', end - next);
		length = (slash ? slash : end) - next;
		bool only_dots = length <= 2 && !strncmp(next, "..", length);
		if (only_dots && (length < 2 || leave_folder(path)))
			continue;
		if (path->count && path->items[path->count - 1] != '/')
			buffer_add_char(path, '/');
		buffer_add(path, next, length);
	}
}

const char *line_table_path(struct line_table *table, uint64_t number, struct arena *arena)
{
	struct line_file *file = number < table->files.count ? &table->files.items[number] : NULL;
	if (!file || !*file->name)
		return NULL;
	if (file->path)
		return file->path;
	SCOPED(buffer) struct buffer path = {0};
	const char *folder = file->folder < table->folders.count ? table->folders.items[file->folder].name : "";
	// A reproducible build makes the build folder relative, and then the others count from the top of the tree.
	if (*table->build_folder == '/' || (file->folder && starts_with(folder, "..")))
		follow(&path, table->build_folder);
	follow(&path, folder);
	follow(&path, file->name);
	return file->path = arena_text(arena, path.items, path.count);
}

void line_table_cleanup(struct line_table *table)
{
	vec_free(&table->folders);
	vec_free(&table->files);
}
