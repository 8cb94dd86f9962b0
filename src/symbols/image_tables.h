// Finds an ELF file's unwind tables and holds them in memory. Private to the image.
#pragma once

#include "symbols/image_file.h"
#include "unwind/tables.h"

struct loaded_tables {
	struct unwind_tables tables;
	VEC(void *) blocks; // what they point into
};

// Whatever is missing or damaged is left out.
void loaded_tables_read(struct loaded_tables *loaded, const struct image_file *file);
void loaded_tables_cleanup(struct loaded_tables *loaded);
