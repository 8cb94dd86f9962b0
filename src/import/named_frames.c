#include "import/named_frames.h"

#include "base/parse.h"

// Of the module that a label starts with, or 0. C++'s `operator!` and Rust's `-> !` are not modules.
static size_t module_length(const char *label)
{
	static const char keyword[] = "operator";
	size_t length = strcspn(label, "!(<:"), keyword_length = strlen(keyword);
	bool is_operator =
	        length >= keyword_length && !memcmp(label + length - keyword_length, keyword, keyword_length);
	return label[length] == '!' && label[length + 1] && label[length + 1] != ' ' && !is_operator ? length : 0;
}

static struct frame_set *set_of(struct named_frames *frames, const char *module, size_t length)
{
	if (!length)
		return &frames->no_module;
	uint32_t number = strings_intern(&frames->modules, module, length);
	if (number > frames->sets.count) {
		struct frame_set *set = mem_zalloc(sizeof(*set));
		set->name = strings_get(&frames->modules, number).text;
		set->kind = !strcmp(set->name, "kernel") ? CODE_KERNEL : CODE_UNKNOWN;
		vec_push(&frames->sets, set);
	}
	return frames->sets.items[number - 1];
}

static char *unescape_semicolons(char *label)
{
	char *to = label;
	for (const char *from = label; *from;) {
		bool is_escape = starts_with(from, "\\x3b");
		*to++ = (char)(is_escape ? ';' : *from);
		from += is_escape ? 4 : 1;
	}
	*to = 0;
	return label;
}

uint32_t named_frame(struct named_frames *frames, struct string label, const char *file, uint32_t line)
{
	struct buffer *key = &frames->scratch;
	key->count = 0;
	buffer_add(key, label.text, label.length);
	if (file)
		buffer_printf(key, "%c%s:%u", 0, file, line);
	uint32_t number = strings_intern(&frames->keys, buffer_text(key), key->count);
	if (number <= frames->ids.count)
		return frames->ids.items[number - 1];

	const char *name = unescape_semicolons(key->items);
	size_t length = module_length(name);
	uint32_t id = stack_tree_frame(frames->tree, set_of(frames, name, length), number);
	struct trace_writer *writer = frames->tree->writer;
	TRACE_ADD(writer, symbol, .frame = id, .function = trace_writer_string(writer, name + length + (length > 0)),
	          .file = trace_writer_string(writer, file), .line = line);
	vec_push(&frames->ids, id);
	return id;
}

void named_frames_cleanup(struct named_frames *frames)
{
	VEC_FOR(set, &frames->sets) {
		frame_set_cleanup(*set);
		free(*set);
	}
	frame_set_cleanup(&frames->no_module);
	vec_free(&frames->sets);
	vec_free(&frames->ids);
	strings_cleanup(&frames->modules);
	strings_cleanup(&frames->keys);
	buffer_cleanup(&frames->scratch);
}
