#include "support/unit.h"

#include "import/perf/file.h"
#include "support/fuzz_linux.h"

extern const struct importer perf_importer;

static void add_header(struct buffer *out, uint32_t type, uint16_t misc, size_t body_bytes)
{
	buffer_add(out, &(struct perf_event_header){type, misc, sizeof(struct perf_event_header) + body_bytes},
	           sizeof(struct perf_event_header));
}

static void add_events(struct buffer *out, struct cursor *in)
{
	struct perf_event_attr attr = {.size = sizeof(attr), .sample_id_all = true, .sample_regs_user = 0x1c0};
	uint8_t flags = cursor_u8(in);
	attr.sample_type = (cursor_u16(in) ^ (PERF_SAMPLE_TID | PERF_SAMPLE_TIME)) | PERF_SAMPLE_IDENTIFIER;
	attr.branch_sample_type = flags & 4 ? PERF_SAMPLE_BRANCH_CALL_STACK : 0;
	attr.enable_on_exec = flags & 1;
	attr.freq = flags >> 1 & 1;
	for (uint64_t id = 0; id < 5; id++) {
		attr.type = MIN(id, PERF_TYPE_TRACEPOINT);
		attr.config = id < PERF_TYPE_TRACEPOINT ? flags >> 6 : cursor_u8(in) % FUZZ_TRACEPOINTS;
		add_header(out, RECORD_ATTR, 0, sizeof(attr) + sizeof(id));
		buffer_add(out, &attr, sizeof(attr));
		buffer_add(out, &id, sizeof(id));
	}
}

// Most fields are small numbers in wide words, so a record may have each byte widened to half a word or a whole one.
static void add_record(struct buffer *out, struct cursor *in)
{
	uint8_t type = cursor_u8(in), misc = cursor_u8(in), size = cursor_u8(in);
	struct cursor body = cursor_split(in, MIN(size % 64U, in->left));
	size_t width = size & 128 ? 8 : size & 64 ? 4 : 1;
	add_header(out, type & 128 ? PERF_RECORD_SAMPLE : type, (misc & 7) | (misc & 0xe0) << 8, body.left * width);
	while (body.left)
		fuzz_add_number(out, (int8_t)cursor_u8(&body), width);
}

// The first byte chooses between a seekable file of any bytes, and a pipe of well framed records.
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cursor in = cursor_over(data, size);
	SCOPED(buffer) struct buffer file = {0};
	buffer_add_text(&file, "PERFILE2");
	if (cursor_u8(&in) % 4 == 3) {
		buffer_add(&file, in.at, in.left);
	} else {
		fuzz_add_number(&file, 16, 8);
		add_events(&file, &in);
		SCOPED(buffer) struct buffer tracing = {0};
		fuzz_add_tracing_data(&tracing, (struct cursor){0});
		add_header(&file, RECORD_TRACING_DATA, 0, 8);
		fuzz_add_number(&file, tracing.count, 8);
		buffer_add(&file, tracing.items, tracing.count);
		while (in.left)
			add_record(&file, &in);
	}
	fuzz_linux_import(&perf_importer, file.items, file.count);
	return 0;
}
