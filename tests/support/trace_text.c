#include "support/trace_text.h"

#include <ctype.h>
#include <stdio.h>

#include "base/buffer.h"
#include "base/suggest.h"
#include "base/units.h"
#include "support/unit.h"
#include "trace/writer.h"

struct builder {
	struct trace_writer *writer;
	uint32_t last_ids[EVENT_COUNT];
	struct idmap binaries, frames, stacks; // those made for stacks written as text
	struct error *err;
};

static void builder_cleanup(struct builder *builder)
{
	trace_writer_cleanup(&builder->writer);
	idmap_cleanup(&builder->binaries);
	idmap_cleanup(&builder->frames);
	idmap_cleanup(&builder->stacks);
}

static uint32_t make_frame(struct builder *builder, char *label)
{
	char *module = strchr(label, '!') ? strsep(&label, "!") : "app";
	uint32_t name = trace_writer_string(builder->writer, module),
	         function = trace_writer_string(builder->writer, label);
	uint32_t *binary = idmap_slot(&builder->binaries, name);
	if (!*binary) {
		*binary = ++builder->last_ids[EVENT_binary];
		TRACE_ADD(builder->writer, binary, *binary, strcmp(module, "kernel") ? CODE_ELF : CODE_KERNEL, name);
		TRACE_ADD(builder->writer, naming, *binary, DETAIL_SYMBOLS);
	}
	uint32_t *frame = idmap_slot(&builder->frames, idmap_pair(*binary, function));
	if (!*frame) {
		*frame = ++builder->last_ids[EVENT_frame];
		TRACE_ADD(builder->writer, frame, *frame, *binary, 0x1000ULL * *frame);
		TRACE_ADD(builder->writer, symbol, *frame, 0, function);
	}
	return *frame;
}

static uint32_t make_stack(struct builder *builder, char *text)
{
	uint32_t parent = 0;
	for (char *label; (label = strsep(&text, ";"));) {
		if (!strcmp(label, "[incomplete]")) {
			parent = STACK_INCOMPLETE;
			continue;
		}
		uint32_t frame = make_frame(builder, label);
		uint32_t *stack = idmap_slot(&builder->stacks, idmap_pair(parent, frame));
		if (!*stack) {
			*stack = ++builder->last_ids[EVENT_stack];
			TRACE_ADD(builder->writer, stack, *stack, parent, frame);
		}
		parent = *stack;
	}
	return parent;
}

static bool parse_value(struct builder *builder, const struct event_field *field, char *text, uint64_t *value)
{
	char *end;
	*value = strtoull(text, &end, strncmp(text, "0x", 2) ? 10 : 16);
	if (field->kind == KIND_STRING)
		*value = trace_writer_string(builder->writer, text);
	else if (*text && !*end)
		return true;
	else if (field->kind == KIND_STACK)
		*value = make_stack(builder, text);
	else if (strstr(field->name, "_ns"))
		return parse_duration(text, (int64_t *)value, builder->err);
	else
		for (*value = 0;
		     !field_label(field->kind, *value) || strcmp(field_label(field->kind, *value), text) != 0;)
			if (++*value > UINT8_MAX)
				return fail(builder->err, "'%s' is not a value of %s", text, field->name);
	return true;
}

static char take_escape(char **at)
{
	char letter = *(*at)++;
	if (letter != 'x' || !isxdigit((unsigned char)(*at)[0]) || !isxdigit((unsigned char)(*at)[1]))
		return letter == 'n' ? '\n' : letter;
	*at += 2;
	return (char)strtol((char[]){(*at)[-2], (*at)[-1], '\0'}, NULL, 16);
}

// Cuts the next word out of the line, without its quotes; NULL at the end.
static char *take_word(char **line)
{
	char *at = *line + strspn(*line, " \t"), *word = at, *out = at;
	if (!*at)
		return NULL;
	for (bool quoted = false; *at && (quoted || !isblank((unsigned char)*at));) {
		char letter = *at++;
		if (letter == '"')
			quoted = !quoted;
		else
			*out++ = quoted && letter == '\\' && *at ? take_escape(&at) : letter;
	}
	*line = at + (*at != '\0');
	*out = '\0';
	return word;
}

static bool set_field(struct builder *builder, const struct event_type *type, char *word, uint8_t *event)
{
	const struct event_field *field = type->fields;
	if (strchr(word, '=')) {
		const char *name = strsep(&word, "=");
		while (strcmp(field->name, name) != 0)
			if (++field == type->fields + type->field_count)
				return fail(builder->err, "%s has no field '%s'", type->name, name);
	}
	if (field->kind == KIND_TEXT) {
		memcpy(event + field->offset, &(struct string){word, strlen(word)}, sizeof(struct string));
		return true;
	}
	uint64_t value;
	if (!parse_value(builder, field, word, &value))
		return false;
	memcpy(event + field->offset, &value, field_kinds[field->kind].size);
	return true;
}

static void assign_id(struct builder *builder, enum event_id id, const struct event_field *field, uint8_t *event)
{
	uint32_t given;
	memcpy(&given, event + field->offset, sizeof(given));
	given = given ? given : builder->last_ids[id] + 1;
	builder->last_ids[id] = MAX(builder->last_ids[id], given);
	memcpy(event + field->offset, &given, sizeof(given));
}

static bool add_line(struct builder *builder, char *line)
{
	const char *name = take_word(&line);
	if (!name || *name == '#')
		return true;
	enum event_id id = EVENT_string + 1;
	while (strcmp(event_types[id].name, name) != 0)
		if (++id == EVENT_COUNT)
			return fail(builder->err, "there is no event '%s'", name);
	const struct event_type *type = &event_types[id];
	SCOPED(mem) uint8_t *event = mem_zalloc(type->size);
	event_clear(type, event);
	for (char *word; (word = take_word(&line));)
		if (!set_field(builder, type, word, event))
			return false;
	for (const struct event_field *field = type->fields; field < type->fields + type->field_count; field++)
		if (field->kind == KIND_ID)
			assign_id(builder, id, field, event);
	trace_writer_add(builder->writer, id, event);
	return true;
}

bool trace_text_write(const char *text, int fd, struct error *err)
{
	SCOPED(builder)
	struct builder builder = {.last_ids = {[EVENT_thread] = THREAD_IDLE, [EVENT_stack] = STACK_INCOMPLETE},
	                          .err = err};
	if (!trace_writer_create(fd, &builder.writer, err))
		return false;
	SCOPED(mem) char *copy = mem_strdup(text);
	char *rest = copy;
	for (int number = 1; rest; number++)
		if (!add_line(&builder, strsep(&rest, "\n")))
			return fail_while(err, "line %d", number);
	return trace_writer_finish(builder.writer, err);
}

static void require(bool succeeded, const struct error *err)
{
	if (!succeeded) {
		fprintf(stderr, "%s\n", err->text);
		abort();
	}
}

struct model *model_from_file(int fd, struct range range)
{
	SCOPED(mem) char *path = mem_printf("/proc/self/fd/%d", fd);
	struct model *model;
	struct error err;
	require(model_open(path, &(struct model_options){range}, &model, &err), &err);
	close(fd);
	return model;
}

struct model *model_from_text(const char *text)
{
	int fd = memory_file(NULL, 0);
	struct error err;
	require(trace_text_write(text, fd, &err), &err);
	return model_from_file(fd, (struct range){0});
}
