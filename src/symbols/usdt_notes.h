// The USDT probes that a binary declares in its .note.stapsdt, which is untrusted.
#pragma once

#include "symbols/data_symbols.h"
#include "symbols/operand.h"

enum {
	USDT_MOST_ARGUMENTS = 12
};

// One place of a probe. Addresses are linked ones, and the text is the file's.
struct usdt_note {
	uint64_t address, semaphore; // the latter is 0 if the program does not ask whether anyone listens
	const char *provider, *name, *arguments;
};

struct usdt_notes {
	struct usdt_note *items;
	size_t count, capacity;
};

void usdt_notes_read(struct elf_file *binary, struct usdt_notes *notes);

// Fills in where each argument is, from text such as "-4@%edi 8@16(%rsp)", and returns how many there are.
size_t usdt_note_operands(const struct usdt_note *note, const struct data_symbols *symbols,
                          struct operand operands[USDT_MOST_ARGUMENTS]);
