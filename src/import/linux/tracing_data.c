#include "import/linux/tracing_data.h"

bool tracing_data_start(struct cursor *in, struct tracing_data *data, struct error *err)
{
	cursor_take(in, strlen(TRACING_MAGIC));
	data->version = cursor_string(in);
	if (cursor_u8(in))
		return fail(err, "it comes from a big-endian machine, which is not supported");
	data->long_bytes = cursor_u8(in) == 4 ? 4 : 8;
	data->page_bytes = cursor_u32(in);
	return !in->failed || fail(err, "it ends within its header");
}

void tracing_data_read_headers(struct cursor *in, struct tracing_data *data)
{
	// The size at the file's start is that of the tool, which can be a 32-bit program on a 64-bit kernel.
	static const char commit[] = "commit;\toffset:8;\tsize:";
	cursor_string(in);
	struct cursor page = cursor_split(in, cursor_u64(in));
	const char *found = page.left ? memmem(page.at, page.left - 1, commit, strlen(commit)) : NULL;
	if (found)
		data->long_bytes = found[strlen(commit)] == '4' ? 4 : 8;
	cursor_string(in);
	cursor_take(in, cursor_u64(in));
}

void tracing_data_read_group(struct cursor *in, const char *group, struct tracepoints *tracepoints)
{
	enum {
		LONGEST_GROUP = 255
	};
	bool is_plausible = strnlen(group, LONGEST_GROUP + 1) <= LONGEST_GROUP;
	for (uint32_t count = cursor_u32(in); count && !in->failed; count--) {
		struct cursor text = cursor_split(in, cursor_u64(in));
		if (is_plausible && text.left)
			tracepoints_describe(tracepoints, group, text);
	}
}

void tracing_data_read_groups(struct cursor *in, struct tracepoints *tracepoints)
{
	for (uint32_t count = cursor_u32(in); count && !in->failed; count--)
		tracing_data_read_group(in, cursor_string(in), tracepoints);
}

void tracing_data_read_parts(struct cursor *in, struct tracing_data *data, struct tracepoints *tracepoints)
{
	tracing_data_read_headers(in, data);
	tracing_data_read_group(in, "ftrace", tracepoints);
	tracing_data_read_groups(in, tracepoints);
	data->kallsyms = cursor_split(in, cursor_u32(in));
}
