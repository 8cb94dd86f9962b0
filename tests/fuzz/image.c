// ELF images: the input as a whole file, or as changes to a real one, the vDSO.
#include "symbols/image.h"
#include "base/cursor.h"
#include "base/file.h"
#include "support/fuzz_walk.h"
#include "support/unit.h"

static int changed_vdso(struct cursor changes)
{
	static struct buffer vdsos[2];
	bool is_32_bit = cursor_u8(&changes) & 1;
	struct buffer *vdso = &vdsos[is_32_bit];
	SCOPED(image) struct image *image = NULL;
	struct error err;
	if (!vdso->count && (!image_open_vdso(is_32_bit, &image, &err) || lseek(image_fd(image), 0, SEEK_SET) ||
	                     !file_read_rest(image_fd(image), vdso, 1 << 20)))
		abort();
	SCOPED(mem) uint8_t *bytes = mem_copy(vdso->items, vdso->count);
	while (changes.left) {
		size_t offset = cursor_u16(&changes) % vdso->count;
		bytes[offset] = cursor_u8(&changes);
	}
	return memory_file(bytes, vdso->count);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	SCOPED(image) struct image *image = NULL;
	struct error err;
	if (!image_open(size && data[0] == 0x7f ? memory_file(data, size) : changed_vdso(cursor_over(data, size)),
	                &image, &err))
		return 0;
	uint64_t bias;
	image_bias(image, 0x10000, 0x1000, 0, &bias);
	image_load_tables(image);
	fuzz_walk(image_tables(image), image_tables(image)->eh_frame.is_32_bit, size);
	return 0;
}
