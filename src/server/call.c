#include "server/call.h"

#include <ctype.h>
#include <math.h>

enum {
	DEEPEST_NESTING = 32,
	MOST_STEPS = 8192
};

#define FARTHEST_NS (1LL << 61) // buckets that end there still have times that fit

// Keeps the first failure. The expression sets `call->err` when it is false.
#define ATTEMPT(call, ...) ((call)->failed = (call)->failed || !(__VA_ARGS__))

// Freeing a tree recurses, so its depth is checked before it is built.
static bool is_too_deep(const char *text)
{
	int depth = 0;
	for (bool quoted = false; *text && depth <= DEEPEST_NESTING; text++) {
		if (quoted && *text == '\\' && text[1])
			text++;
		else if (*text == '"')
			quoted = !quoted;
		else if (!quoted && *text == '/')
			return true; // a comment, in which the parser would not count quotes or brackets
		else if (!quoted)
			depth += (*text == '[' || *text == '{') - (*text == ']' || *text == '}');
	}
	return depth > DEEPEST_NESTING;
}

// Fails on anything but a JSON object.
static bool call_parse(struct call *call, const char *body)
{
	call->request = is_too_deep(body) ? NULL : yajl_tree_parse(*body ? body : "{}", NULL, 0);
	return YAJL_IS_OBJECT(call->request) ||
	       fail_usage(call->err, "a request must be a JSON object, at most %d levels deep", DEEPEST_NESTING);
}

static void call_cleanup(struct call *call)
{
	yajl_tree_free(call->request);
	arena_cleanup(&call->arena);
}

struct reply call_run(struct call about, bool (*answer)(struct call *call), const char *request)
{
	struct error err;
	SCOPED(buffer) struct buffer body = {0};
	SCOPED(call) struct call call = about;
	call.out = &body;
	call.err = &err;
	if (!call_parse(&call, request) || !answer(&call))
		return reply_failure(err.usage ? 400 : 500, err.text);
	return (struct reply){200, call.is_csv ? "text/csv; charset=utf-8" : JSON_TYPE,
	                      EXCHANGE(body, (struct buffer){0})};
}

yajl_val call_member(yajl_val object, const char *name)
{
	yajl_val value = name ? yajl_tree_get(object, (const char *[]){name, NULL}, yajl_t_any) : object;
	return YAJL_IS_NULL(value) ? NULL : value;
}

static yajl_val read_member(struct call *call, yajl_val object, const char *name, yajl_type type, bool required)
{
	static const char *const kinds[] = {[yajl_t_string] = "text",
	                                    [yajl_t_number] = "a number",
	                                    [yajl_t_object] = "an object",
	                                    [yajl_t_array] = "an array"};
	yajl_val value = call_member(object, name);
	if (value ? value->type != type : required)
		ATTEMPT(call, fail_usage(call->err, "'%s' must be %s", name ? name : "an item", kinds[type]));
	return call->failed ? NULL : value;
}

yajl_val call_object(struct call *call, yajl_val object, const char *name)
{
	return read_member(call, object, name, yajl_t_object, true);
}

const char *call_optional_text(struct call *call, yajl_val object, const char *name)
{
	yajl_val value = read_member(call, object, name, yajl_t_string, false);
	return value ? value->u.string : NULL;
}

const char *call_text(struct call *call, yajl_val object, const char *name)
{
	yajl_val value = read_member(call, object, name, yajl_t_string, true);
	return value ? value->u.string : "";
}

bool call_decode_hex(const char *hex, struct buffer *bytes, struct error *err)
{
	for (; *hex; hex += 2) {
		if (!isxdigit((unsigned char)hex[0]) || !isxdigit((unsigned char)hex[1]))
			return fail_usage(err, "the file's bytes are not in hex");
		buffer_add_char(bytes, (char)strtol((char[]){hex[0], hex[1], 0}, NULL, 16));
	}
	return true;
}

int64_t call_integer(struct call *call, yajl_val object, const char *name, int64_t fallback, int64_t least,
                     int64_t most)
{
	yajl_val value = read_member(call, object, name, yajl_t_number, fallback == REQUIRED);
	int64_t integer = fallback;
	if (value && YAJL_IS_INTEGER(value))
		integer = value->u.number.i;
	else if (value)
		integer = llround(fmin(fmax(value->u.number.d, -0x1p62), 0x1p62));
	return MIN(MAX(integer, least), most);
}

struct items call_array(struct call *call, yajl_val object, const char *name)
{
	yajl_val value = read_member(call, object, name, yajl_t_array, false);
	return value ? (struct items){value->u.array.values, value->u.array.len} : (struct items){0};
}

const char *call_list(struct call *call, yajl_val object, const char *name)
{
	struct items items = call_array(call, object, name);
	SCOPED(buffer) struct buffer text = {0};
	for (size_t i = 0; i < items.count; i++)
		buffer_printf(&text, "%s%s", i ? "," : "", call_text(call, items.items[i], NULL));
	return text.count ? arena_text(&call->arena, text.items, text.count) : NULL;
}

struct range call_graph_range(struct call *call, yajl_val object)
{
	yajl_val range = read_member(call, object, "range", yajl_t_object, false);
	if (!range)
		return model_bounds(call->model);
	int64_t from_ns = call_integer(call, range, "from_ns", REQUIRED, 0, FARTHEST_NS - 1);
	return (struct range){from_ns, call_integer(call, range, "to_ns", REQUIRED, from_ns + 1, FARTHEST_NS)};
}

struct range call_range(struct call *call, yajl_val object)
{
	struct range range = call_graph_range(call, object), bounds = model_bounds(call->model);
	range.from_ns = MIN(MAX(range.from_ns, bounds.from_ns), bounds.to_ns);
	range.to_ns = MAX(MIN(range.to_ns, bounds.to_ns), MAX(range.from_ns, 1));
	return range;
}

const struct table_decl *call_table(struct call *call, yajl_val object)
{
	const struct table_decl *decl = table_decls[0];
	const char *name = call_text(call, object, "table");
	ATTEMPT(call, table_find(call->model, name, &decl, call->err));
	return decl;
}

unsigned call_column(struct call *call, const struct table_decl *decl, yajl_val object, const char *name)
{
	unsigned column = 0;
	const char *typed = call_text(call, object, name);
	return ATTEMPT(call, column_decl_find(decl, typed, &column, call->err)) ? 0 : column;
}

struct steps call_path(struct call *call, const struct table_decl *decl, yajl_val object, const char *name)
{
	struct items items = call_array(call, object, name);
	ATTEMPT(call,
	        items.count <= MOST_STEPS || fail_usage(call->err, "a path can have at most %d steps", MOST_STEPS));
	struct step *steps = arena_alloc(&call->arena, MIN(items.count, MOST_STEPS) * sizeof(*steps));
	for (size_t i = 0; i < items.count && !call->failed; i++) {
		const char *text = call_text(call, items.items[i], NULL);
		ATTEMPT(call, step_parse(call->model, decl, text, &steps[i], call->err));
	}
	return (struct steps){steps, call->failed ? 0 : items.count};
}

static void key_add_text(struct buffer *key, const char *text)
{
	buffer_add(key, text, strlen(text) + 1);
}

void key_add(struct buffer *key, yajl_val value)
{
	bool blank = !value || (YAJL_IS_ARRAY(value) && !value->u.array.len);
	buffer_add_char(key, (char)(blank ? yajl_t_null : value->type));
	if (blank)
		return;
	if (value->type == yajl_t_string || value->type == yajl_t_number)
		key_add_text(key, value->type == yajl_t_string ? value->u.string : value->u.number.r);
	for (size_t i = 0; value->type == yajl_t_array && i < value->u.array.len; i++)
		key_add(key, value->u.array.values[i]);
	for (size_t i = 0; value->type == yajl_t_object && i < value->u.object.len; i++) {
		key_add(key, value->u.object.values[i]);
		key_add_text(key, value->u.object.keys[i]);
	}
	buffer_add_char(key, '\0');
}
