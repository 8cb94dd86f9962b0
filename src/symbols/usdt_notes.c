#include "symbols/usdt_notes.h"

#include <ctype.h>
#include <stdio.h>

#include "symbols/addresses.h"

#define NOTE_OWNER "stapsdt"

enum {
	NOTE_TYPE = 3,
	MOST_NOTES = 1 << 20,
	MOST_NOTE_BYTES = 4096
};

static uint64_t take_address(struct cursor *in, bool is_32_bit)
{
	return is_32_bit ? cursor_u32(in) : cursor_u64(in);
}

static void add_note(struct cursor in, bool is_32_bit, uint64_t base, struct usdt_notes *notes)
{
	struct usdt_note note = {.address = take_address(&in, is_32_bit)};
	// A tool that moves a linked file leaves its notes as they are.
	uint64_t linked_base = take_address(&in, is_32_bit), moved_by = base ? base - linked_base : 0;
	note.semaphore = take_address(&in, is_32_bit);
	note.provider = cursor_string(&in);
	note.name = cursor_string(&in);
	note.arguments = cursor_string(&in);
	if (in.failed || address_is_discarded(note.address) || !*note.provider || !*note.name)
		return;
	note.address += moved_by;
	note.semaphore += note.semaphore ? moved_by : 0;
	vec_push(notes, note);
}

// `base` is the address of the section .stapsdt.base, or 0.
static void usdt_notes_parse(struct cursor bytes, bool is_32_bit, uint64_t base, struct usdt_notes *notes)
{
	while (bytes.left && notes->count < MOST_NOTES) {
		Elf64_Nhdr header;
		cursor_read(&bytes, &header, sizeof(header));
		const void *owner = cursor_take(&bytes, header.n_namesz);
		cursor_take(&bytes, -header.n_namesz % 4);
		struct cursor body = cursor_split(&bytes, header.n_descsz);
		if (!body.failed && header.n_type == NOTE_TYPE && header.n_descsz <= MOST_NOTE_BYTES &&
		    header.n_namesz == sizeof(NOTE_OWNER) && !memcmp(owner, NOTE_OWNER, sizeof(NOTE_OWNER)))
			add_note(body, is_32_bit, base, notes);
		cursor_take(&bytes, -header.n_descsz % 4);
	}
}

void usdt_notes_read(struct elf_file *binary, struct usdt_notes *notes)
{
	const struct section *base = elf_file_section(binary, ".stapsdt.base");
	usdt_notes_parse(section_bytes(binary, elf_file_section(binary, ".note.stapsdt")), binary->is_32_bit,
	                 base ? base->header.sh_addr : 0, notes);
}

static bool skip(const char **at, char mark)
{
	bool found = **at == mark;
	*at += found;
	return found;
}

static bool take_register(const char **at, uint8_t *number_out, uint8_t *shift_out)
{
	static const char *const names[] = {" rax eax ax al ah ", " rdx edx dx dl dh ", " rcx ecx cx cl ch ",
	                                    " rbx ebx bx bl bh ", " rsi esi si sil ",   " rdi edi di dil ",
	                                    " rbp ebp bp bpl ",   " rsp esp sp spl ",   [OPERAND_IP] = " rip "};
	char word[8];
	size_t length = skip(at, '%') ? strspn(*at, "abcdefghijklmnopqrstuvwxyz0123456789") : 0;
	if (length < 2 || length > 4)
		return false;
	snprintf(word, sizeof(word), " %.*s ", (int)length, *at);
	*at += length;
	*shift_out = word[2] == 'h' ? 8 : 0;
	if (word[1] == 'r' && isdigit((unsigned char)word[2])) {
		unsigned long number = strtoul(word + 2, NULL, 10);
		*number_out = number;
		return number >= 8 && number < OPERAND_IP;
	}
	for (*number_out = 0; *number_out < COUNT_OF(names); ++*number_out)
		if (names[*number_out] && strstr(names[*number_out], word))
			return true;
	return false;
}

// Numbers and symbols, added and taken away.
static bool take_sum(const char **at, const struct data_symbols *symbols, uint64_t *sum, bool *has_symbol_out)
{
	while (**at && !strchr("( ", **at)) {
		bool is_negative = !skip(at, '+') && skip(at, '-');
		size_t length = strcspn(*at, "+-( ");
		char *end;
		uint64_t term = strtoull(*at, &end, 0);
		if (!isdigit((unsigned char)**at)) {
			term = data_symbols_address(symbols, *at, length);
			if (!term || is_negative || EXCHANGE(*has_symbol_out, true))
				return false;
		} else if (end != *at + length) {
			return false;
		}
		*at += length;
		*sum += is_negative ? -term : term;
	}
	return true;
}

// (BASE,INDEX,SCALE), of which any may be left out.
static bool take_registers(const char **at, struct operand *operand)
{
	uint8_t shift;
	if (**at == '%' && !take_register(at, &operand->base, &shift))
		return false;
	if (skip(at, ',') && !take_register(at, &operand->index, &shift))
		return false;
	if (skip(at, ',') && **at && strchr("1248", **at))
		operand->scale = *(*at)++ - '0';
	return skip(at, ')');
}

static bool take_place(const char **at, uint64_t address, const struct data_symbols *symbols, struct operand *operand)
{
	if (**at == '%')
		return take_register(at, &operand->base, &operand->shift_bits);
	uint64_t sum = 0;
	bool has_symbol = false;
	operand->is_in_memory = !skip(at, '$');
	if (!take_sum(at, symbols, &sum, &has_symbol) || (skip(at, '(') && !take_registers(at, operand)))
		return false;
	operand->displacement = (int64_t)(operand->base == OPERAND_IP ? sum - address : sum);
	return operand->base != OPERAND_IP || has_symbol;
}

static struct operand parse_operand(const char *at, uint64_t address, const struct data_symbols *symbols)
{
	struct operand operand = {
	        .base = OPERAND_NO_REGISTER, .index = OPERAND_NO_REGISTER, .scale = 1, .size_bytes = 8};
	if (at[strcspn(at, "@ ")] == '@') {
		operand.is_signed = skip(&at, '-');
		operand.size_bytes = strchr("1248", *at) ? *at++ - '0' : 0;
		operand.is_float = skip(&at, 'f');
		if (!skip(&at, '@'))
			return (struct operand){0};
	}
	const char *start = at;
	bool is_read = take_place(&at, address, symbols, &operand) && at > start && (!*at || *at == ' ');
	return is_read && (!operand.is_float || operand.size_bytes >= 4) ? operand : (struct operand){0};
}

size_t usdt_note_operands(const struct usdt_note *note, const struct data_symbols *symbols,
                          struct operand operands[USDT_MOST_ARGUMENTS])
{
	size_t count = 0;
	for (const char *at = note->arguments; count < USDT_MOST_ARGUMENTS && *(at += strspn(at, " "));
	     at += strcspn(at, " "))
		operands[count++] = parse_operand(at, note->address, symbols);
	return count;
}
