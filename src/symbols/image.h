// An ELF program or library as a running process needs it: its identity, its layout and its unwind tables.
//
// The file is untrusted and can be cut or rewritten at any moment, so it is read, never mapped. After
// image_load_tables has returned, any thread may use the image.
#pragma once

#include "base/error.h"
#include "unwind/unwind.h"

enum {
	BUILD_ID_MOST_BYTES = 64
};

struct build_id {
	uint8_t size; // 0 if there is none
	uint8_t bytes[BUILD_ID_MOST_BYTES];
};

struct build_id_text {
	char text[2 * BUILD_ID_MOST_BYTES + 1];
};

// In hex.
struct build_id_text build_id_text(const struct build_id *id);

struct image;

// Reads the headers only, in a few system calls. Takes over `fd`, also on failure.
bool image_open(int fd, struct image **image_out, struct error *err);

// The running kernel's vDSO for 64-bit or 32-bit programs.
bool image_open_vdso(bool is_32_bit, struct image **image_out, struct error *err);

void image_free(struct image *image);
DEFINE_CLEANUP(image, image_free)

int image_fd(const struct image *image);
const struct build_id *image_build_id(const struct image *image);

// Whether the file still holds what it held when it was opened.
bool image_unchanged(const struct image *image);

// Run-time address minus linked address, for an executable mapping of the file from `offset` at `address`.
bool image_bias(const struct image *image, uint64_t address, uint64_t size, uint64_t offset, uint64_t *bias_out);

// Where the file holds the byte that is linked at an address.
bool image_offset_of(const struct image *image, uint64_t address, uint64_t *offset_out);

bool image_is_32_bit(const struct image *image);

// Whether it is a program, rather than a library.
bool image_is_program(const struct image *image);

// Reads the unwind tables, once. A file without usable ones is no error.
void image_load_tables(struct image *image);

// NULL before image_load_tables.
const struct unwind_tables *image_tables(const struct image *image);

// The start of the function that the unwind tables place around a linked address, and its name if they hold one, as
// Go's do (else NULL). It serves code that has no symbols.
bool image_function(const struct image *image, uint64_t address, uint64_t *start_out, const char **name_out);
