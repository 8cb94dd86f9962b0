// Arbitrary bytes as an .etl file, as its buffers, and as a run of the kernel's records with sound headers.
#include <sys/mman.h>

#include "import/etl/kernel/subject.h"

extern const struct importer etl_importer;

enum {
	BUFFER_HEADER_SIZE = 72,
	RECORD_HEADER_SIZE = 32,
};

static void add_record(struct buffer *out, uint8_t group, uint8_t opcode, uint8_t how, int64_t ticks,
                       struct cursor payload)
{
	static const uint8_t image_id[] = "\xd7\x75\xe6\xb3\x54\x25\x18\x4f\x83\x0b\x27\x62\x73\x25\x60\xde";
	bool is_classic = group == GROUP_IMAGE_ID;
	uint16_t size = RECORD_HEADER_SIZE + (is_classic ? 16 : 0) + payload.left, version = 1 + (how & 3);
	uint16_t start[] = {is_classic ? size : version, 0xc000 | (is_classic ? 20 : 1 + (how >> 2 & 1)),
	                    is_classic ? opcode : size, is_classic ? version : opcode | group << 8};
	buffer_add(out, start, sizeof(start));
	buffer_add(out, (uint32_t[]){how >> 3 & 12, how >> 4 & 8}, 2 * sizeof(uint32_t));
	buffer_add(out, &ticks, sizeof(ticks));
	buffer_add(out, image_id, is_classic ? 16 : 0);
	buffer_add(out, &(uint64_t){0}, sizeof(uint64_t));
	buffer_add(out, payload.at, payload.left);
	vec_extend_to(out, (out->count + 7) & ~7UL);
}

static void add_buffer(struct buffer *file, const struct buffer *records, uint8_t type, uint8_t compression)
{
	uint32_t size = BUFFER_HEADER_SIZE + records->count, words[BUFFER_HEADER_SIZE / 4] = {size, size};
	words[11] = compression;
	words[12] = size;
	words[13] = type << 16;
	buffer_add(file, words, sizeof(words));
	buffer_add(file, records->items, records->count);
}

static void add_header(struct buffer *file, uint8_t mode, uint8_t compression)
{
	uint32_t words[72] = {[3] = 2, [8] = mode, [11] = 8, [64] = 10000000, [68] = 1};
	SCOPED(buffer) struct buffer record = {0};
	add_record(&record, GROUP_HEADER, 0, 5, 0, cursor_over(words, sizeof(words)));
	add_buffer(file, &record, 4, compression);
}

// Records meet only if their ids and addresses are equal, so most words of a payload are made from few bits.
static void add_records(struct buffer *file, struct cursor in)
{
	static const uint8_t groups[16] = {GROUP_DISK,   GROUP_MEMORY,   GROUP_PROCESS, GROUP_FILE,
	                                   GROUP_THREAD, GROUP_TCP,      GROUP_UDP,     GROUP_REGISTRY,
	                                   GROUP_CONFIG, GROUP_PERFINFO, GROUP_HEAP,    GROUP_IMAGE,
	                                   GROUP_STACK,  GROUP_IMAGE_ID, GROUP_THREAD,  GROUP_STACK};
	SCOPED(buffer) struct buffer records = {0}, payload = {0};
	for (int64_t ticks = 0; in.left; ticks += cursor_u8(&in) & 4) {
		uint8_t group = groups[cursor_u8(&in) % 16], opcode = cursor_u8(&in) % 100, how = cursor_u8(&in);
		payload.count = 0;
		for (unsigned count = cursor_u8(&in) % 32; count; count--) {
			uint8_t byte = cursor_u8(&in);
			uint32_t word = byte < 96    ? 0
			                : byte < 160 ? byte & 12
			                : byte < 224 ? (byte & 3U) << 12
			                             : cursor_u32(&in);
			buffer_add(&payload, &word, sizeof(word));
		}
		add_record(&records, group, opcode, how, ticks, cursor_over(payload.items, payload.count));
	}
	add_buffer(file, &records, 0, 0);
}

// One compressed buffer, which claims a size of its own.
static void add_compressed(struct buffer *file, struct cursor in)
{
	size_t start = file->count;
	uint32_t size = BUFFER_HEADER_SIZE + cursor_u16(&in);
	add_buffer(file, &(struct buffer){(char *)in.at, in.left}, 0, 0);
	memcpy(file->items + start + 4, &size, sizeof(size));
	file->items[start + 52] = 0x40;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cursor in = cursor_over(data, size);
	uint8_t choice = cursor_u8(&in), way = choice % 8;
	SCOPED(buffer) struct buffer file = {0};
	if (way)
		add_header(&file, choice >> 3 & 2, 2 + (choice >> 5) % 3);
	if (way <= 1)
		buffer_add(&file, in.at, in.left);
	else if (way == 2)
		add_buffer(&file, &(struct buffer){(char *)in.at, in.left}, 0, 0);
	else if (way == 3)
		add_compressed(&file, in);
	else
		add_records(&file, in);
	SCOPED(fd) int fd = memfd_create("trace", MFD_CLOEXEC);
	struct error err;
	etl_importer.recognises(cursor_over(file.items, file.count));
	import_run(&etl_importer, cursor_over(file.items, file.count), NULL, fd, &err);
	return 0;
}
