#include "record/programs/provider_sites.h"

#include "base/text.h"
#include "trace/stencil.h"

enum {
	MOST_SITE_BYTES = 32 << 20, // of one program, which is some 200,000 ordinary sites
	HOLE_TEXT = HOLE_LAST + 1
};
_Static_assert((int)PROVIDER_MOST_FIELDS <= STENCIL_MOST_NUMBERS, "any field may be a number");

static struct string keep(struct sites *sites, const char *text, size_t length)
{
	size_t known = sites->texts.all.count;
	uint32_t id = strings_intern(&sites->texts, text, length);
	sites->size_bytes += id > known ? length + 2 * sizeof(struct string) : 0;
	return strings_get(&sites->texts, id);
}

static const char *read_name(struct sites *sites, struct cursor *definition)
{
	const char *name = cursor_string(definition);
	return keep(sites, name, strnlen(name, PROVIDER_NAME_BYTES)).text;
}

// JSON escapes any byte of a name that could pass for a hole.
static void add_field(struct buffer *stencil, const char *name, enum provider_field type)
{
	static const char holes[PROVIDER_FIELD_TYPES][4] = {
	        [PROVIDER_SIGNED] = {HOLE_SIGNED}, [PROVIDER_UNSIGNED] = {HOLE_UNSIGNED},
	        [PROVIDER_FLAG] = {HOLE_FLAG},     [PROVIDER_POINTER] = {'"', HOLE_ADDRESS, '"'},
	        [PROVIDER_DOUBLE] = {HOLE_DOUBLE}, [PROVIDER_FLOAT] = {HOLE_FLOAT},
	        [PROVIDER_TEXT] = {HOLE_TEXT}};
	text_add_value(stencil, string_of(name), SYNTAX_JSON);
	buffer_add_char(stencil, ':');
	buffer_add_text(stencil, holes[type]);
}

static bool read_fields(struct sites *sites, struct cursor *definition, struct site *site)
{
	unsigned number_count = 0;
	for (unsigned i = 0; i < site->shape.field_count; i++) {
		if (site->shape.field_types[i] >= PROVIDER_FIELD_TYPES)
			return false;
		number_count += site->shape.field_types[i] != PROVIDER_TEXT;
	}
	SCOPED(buffer) struct buffer stencil = {0};
	buffer_add(&stencil, (char[]){0, (char)number_count}, number_count ? STENCIL_HEAD_BYTES : 0);
	buffer_add_char(&stencil, '{');
	for (unsigned i = 0; i < site->shape.field_count; i++) {
		const char *name = read_name(sites, definition);
		site->unit = i ? site->unit : name;
		buffer_add_text(&stencil, i ? "," : "");
		add_field(&stencil, name, site->shape.field_types[i]);
	}
	buffer_add_char(&stencil, '}');
	site->stencil = keep(sites, stencil.items, stencil.count);
	site->has_text = number_count < site->shape.field_count;
	return !definition->failed;
}

struct site *sites_add(struct sites *sites, uint32_t id, struct cursor definition)
{
	struct site site = {0};
	cursor_read(&definition, &site.shape, sizeof(site.shape));
	if (site.shape.field_count > PROVIDER_MOST_FIELDS || sites->size_bytes > MOST_SITE_BYTES)
		return NULL;
	site.provider = read_name(sites, &definition);
	site.name = read_name(sites, &definition);
	if (!read_fields(sites, &definition, &site))
		return NULL;
	SCOPED(mem) char *label = mem_printf("%s:%s", site.provider, site.name);
	site.label = strings_intern(&sites->labels, label, strlen(label));
	sites->size_bytes += sizeof(site) + strlen(label);
	vec_push(&sites->all, site);
	*idmap_slot(&sites->by_id, id) = sites->all.count;
	return &sites->all.items[sites->all.count - 1];
}

void sites_cleanup(struct sites *sites)
{
	vec_free(&sites->all);
	idmap_cleanup(&sites->by_id);
	strings_cleanup(&sites->labels);
	strings_cleanup(&sites->texts);
}

static void add_text(struct buffer *out, struct cursor *values)
{
	uint64_t length = cursor_u64(values);
	struct cursor text = cursor_split(values, length == PROVIDER_NO_TEXT ? 0 : length);
	cursor_take(values, -text.left & 7);
	if (length == PROVIDER_NO_TEXT || text.failed)
		buffer_add_text(out, "null");
	else
		text_add_value(out, (struct string){(const char *)text.at, text.left}, SYNTAX_JSON);
}

static void fill_in_text(const struct site *site, struct cursor *values, struct buffer *out)
{
	uint64_t numbers[PROVIDER_MOST_FIELDS];
	size_t count = 0;
	const char *at = site->stencil.text, *end = at + site->stencil.length;
	if (stencil_number_count(at, site->stencil.length)) {
		buffer_add(out, at, STENCIL_HEAD_BYTES);
		at += STENCIL_HEAD_BYTES;
	}
	for (unsigned i = 0; i < site->shape.field_count; i++) {
		if (site->shape.field_types[i] != PROVIDER_TEXT) {
			numbers[count++] = cursor_u64(values);
			continue;
		}
		const char *hole = strchr(at, HOLE_TEXT);
		buffer_add(out, at, hole - at);
		add_text(out, values);
		at = hole + 1;
	}
	buffer_add(out, at, end - at);
	buffer_add(out, numbers, count * sizeof(*numbers));
}

bool site_read_fields(const struct site *site, struct cursor *values, struct buffer *room)
{
	room->count = 0;
	if (site->has_text) {
		fill_in_text(site, values, room);
	} else {
		struct cursor numbers = cursor_split(values, site->shape.field_count * sizeof(uint64_t));
		if (numbers.failed)
			return false;
		buffer_add(room, site->stencil.text, site->stencil.length);
		buffer_add(room, numbers.at, numbers.left);
	}
	return !values->failed && !values->left;
}
