#include "symbols/tracepoint_format.h"

#include <event-parse.h>

#include "base/parse.h"
#include "base/text.h"

DEFINE_CLEANUP(tep_handle, tep_free)

static const char *keep(struct tracepoint_format *format, const char *text)
{
	return arena_text(&format->arena, text, strlen(text));
}

static bool is_word_size(size_t size_bytes)
{
	return size_bytes == 1 || size_bytes == 2 || size_bytes == 4 || size_bytes == 8;
}

static enum field_meaning meaning_of(const struct tep_format_field *field)
{
	if (field->flags & (TEP_FIELD_IS_ARRAY | TEP_FIELD_IS_DYNAMIC)) {
		// The library takes any array of bytes for text.
		if (field->elementsize <= 1 && strstr(field->type, "char") && !strstr(field->type, "signed"))
			return MEANS_TEXT;
		return field->elementsize > 1 && is_word_size(field->elementsize) ? MEANS_ARRAY : MEANS_BYTES;
	}
	if (!is_word_size(field->size))
		return MEANS_BYTES;
	if (field->flags & TEP_FIELD_IS_POINTER)
		return MEANS_POINTER;
	return !strcmp(field->type, "dev_t") ? MEANS_DEVICE : MEANS_NUMBER;
}

static void add_field(struct tracepoint_format *format, const struct tep_format_field *from)
{
	SCOPED(buffer) struct buffer key = {0};
	text_add_value(&key, string_of(from->name), SYNTAX_JSON);
	buffer_add_char(&key, ':');
	struct tracepoint_field field = {
	        .name = keep(format, from->name),
	        .key = {keep(format, buffer_text(&key)), key.count},
	        .offset = from->offset,
	        .size_bytes = from->size,
	        .element_bytes = from->elementsize,
	        .meaning = meaning_of(from),
	        .is_signed = from->flags & TEP_FIELD_IS_SIGNED,
	};
	if (from->flags & TEP_FIELD_IS_DYNAMIC)
		field.place = from->flags & TEP_FIELD_IS_RELATIVE ? PLACE_RELATIVE : PLACE_DYNAMIC;
	// A system call's arguments each take a whole register, whatever their type.
	if (from->size == 8 && (!strcmp(from->type, "int") || !strcmp(from->type, "pid_t"))) {
		field.size_bytes = 4;
		field.is_signed = true;
	}
	format->fixed_bytes = MAX(format->fixed_bytes, field.offset + field.size_bytes);
	vec_push(&format->fields, field);
}

static struct tracepoint_field *find_field(const struct tracepoint_format *format, const char *name)
{
	VEC_FOR(field, &format->fields)
		if (!strcmp(field->name, name))
			return field;
	return NULL;
}

// The field that an argument of the print format is, perhaps through casts; or NULL.
static struct tracepoint_field *field_in(const struct tracepoint_format *format, const struct tep_print_arg *argument)
{
	while (argument && argument->type == TEP_PRINT_TYPE)
		argument = argument->typecast.item;
	return argument && argument->type == TEP_PRINT_FIELD ? find_field(format, argument->field.name) : NULL;
}

static void add_labels(struct tracepoint_format *format, struct tracepoint_field *field, enum field_meaning meaning,
                       const struct tep_print_flag_sym *label)
{
	if (!field || field->meaning != MEANS_NUMBER)
		return;
	field->meaning = meaning;
	for (; label && label->value && label->str; label = label->next) {
		// The kernel leaves some constants as names, which nothing here can resolve.
		char *end;
		uint64_t value = strtoull(label->value, &end, 0) & UINT64_MAX >> (64 - 8 * field->size_bytes);
		if (end != label->value && *label->str)
			vec_push(&field->labels, (struct field_label){value, keep(format, label->str)});
	}
	if (!field->labels.count)
		field->meaning = MEANS_NUMBER;
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as an expression in the kernel's source
static void find_labels(struct tracepoint_format *format, const struct tep_print_arg *argument)
{
	if (argument && argument->type == TEP_PRINT_SYMBOL) {
		add_labels(format, field_in(format, argument->symbol.field), MEANS_LABEL, argument->symbol.symbols);
	} else if (argument && argument->type == TEP_PRINT_FLAGS) {
		add_labels(format, field_in(format, argument->flags.field), MEANS_FLAGS, argument->flags.flags);
	} else if (argument && argument->type == TEP_PRINT_OP) {
		find_labels(format, argument->op.left);
		find_labels(format, argument->op.right);
	}
}

// `conversion` starts at the letter that ends one of printf's.
static void apply_conversion(struct tracepoint_field *field, const char *conversion)
{
	bool is_bytes = field->meaning == MEANS_BYTES || field->meaning == MEANS_TEXT;
	if (field->meaning == MEANS_NUMBER && field->size_bytes == 8 && *conversion == 'p')
		field->meaning = MEANS_POINTER;
	else if (field->meaning == MEANS_NUMBER && field->size_bytes == 8 && *conversion == 'x')
		field->is_signed = false;
	else if (field->meaning == MEANS_BYTES && *conversion == 's')
		field->meaning = MEANS_TEXT;
	else if (is_bytes && starts_with_any_case(conversion, "pI4"))
		field->meaning = MEANS_IPV4;
	else if (is_bytes && starts_with_any_case(conversion, "pI6"))
		field->meaning = MEANS_IPV6;
	else if (is_bytes && starts_with_any_case(conversion, "pIS"))
		field->meaning = MEANS_SOCKET_ADDRESS;
	else if (is_bytes && (starts_with_any_case(conversion, "pM") || starts_with(conversion, "pU")))
		field->meaning = MEANS_IDENTIFIER;
	else if (is_bytes && *conversion == 'p')
		field->meaning = MEANS_BYTES;
}

static void follow_print_format(struct tracepoint_format *format, const struct tep_print_fmt *print)
{
	for (const struct tep_print_arg *argument = print->args; argument; argument = argument->next)
		find_labels(format, argument);
	const struct tep_print_arg *argument = print->args;
	for (const char *at = print->format; at && argument && (at = strchr(at, '%')); at += *at != '\0') {
		for (at++; *at && strchr("0123456789#+-. *hlLzZtj", *at); at++)
			if (*at == '*' && argument)
				argument = argument->next;
		if (*at == '%' || !argument)
			continue;
		struct tracepoint_field *field = field_in(format, argument);
		if (field)
			apply_conversion(field, at);
		argument = argument->next;
	}
}

// `next_pid` owns itself, `next_tgid` and `next_comm`.
static void find_owners(struct tracepoint_format *format)
{
	VEC_FOR(field, &format->fields) {
		const char *underscore = strrchr(field->name, '_'), *last = underscore ? underscore + 1 : field->name;
		SCOPED(mem) char *name = mem_printf("%.*spid", (int)(last - field->name), field->name);
		const struct tracepoint_field *id = find_field(format, name);
		if (id && id->size_bytes == 4 && id->meaning == MEANS_NUMBER &&
		    (field == id || !strcmp(last, "tgid") || !strcmp(last, "comm")))
			field->owner_offset = id->offset;
	}
}

// Newer kernels describe what a system call's arguments point to, in fields such as __buf_val. A probe is given only
// the arguments, and would find the kernel's stack there.
static bool is_beyond_arguments(const struct tracepoint_format *format, const struct tep_format_field *field)
{
	return find_field(format, "__syscall_nr") && starts_with(field->name, "__");
}

bool tracepoint_format_parse(const char *text, size_t size, struct tracepoint_format *format, struct error *err)
{
	tep_set_loglevel(TEP_LOG_NONE);
	SCOPED(tep_handle) struct tep_handle *parser = mem_checked(tep_alloc());
	tep_set_long_size(parser, sizeof(long));
	struct tep_event *event = NULL;
	if (tep_parse_format(parser, &event, text, size, "") || !event)
		return fail(err, "its fields are described in a way that libtraceevent cannot read");
	format->id = event->id;
	for (const struct tep_format_field *field = event->format.fields; field; field = field->next)
		if (!is_beyond_arguments(format, field))
			add_field(format, field);
	// Many a print format calls functions that only the kernel has. The types alone then have to do.
	if (!(event->flags & TEP_EVENT_FL_FAILED))
		follow_print_format(format, &event->print_fmt);
	// A system call's are what the caller gave, and a new task is its creator's before the recorder has heard of
	// it.
	if (!find_field(format, "__syscall_nr") && strcmp(event->name, "task_newtask") != 0)
		find_owners(format);
	return true;
}

void tracepoint_format_cleanup(struct tracepoint_format *format)
{
	VEC_FOR(field, &format->fields)
		vec_free(&field->labels);
	vec_free(&format->fields);
	arena_cleanup(&format->arena);
}
