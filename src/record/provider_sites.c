#include "record/provider_sites.h"

#include <inttypes.h>
#include <math.h>

#include "base/decimal.h"
#include "base/real.h"
#include "base/text.h"

enum {
	MOST_SITE_BYTES = 32 << 20, // of one program, which is some 60,000 ordinary sites
	KEY_SLACK_BYTES = 32
};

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

// Each is followed by enough bytes for one short copy of a constant size.
static struct string make_key(struct sites *sites, const char *name, bool is_first)
{
	SCOPED(buffer) struct buffer key = {0};
	buffer_add_char(&key, is_first ? '{' : ',');
	text_add_value(&key, string_of(name), SYNTAX_JSON);
	buffer_add_char(&key, ':');
	size_t length = key.count;
	text_add_spaces(&key, KEY_SLACK_BYTES);
	return (struct string){keep(sites, key.items, key.count).text, length};
}

struct site *sites_add(struct sites *sites, uint32_t id, struct cursor definition)
{
	struct site site = {0};
	cursor_read(&definition, &site.shape, sizeof(site.shape));
	if (site.shape.field_count > PROVIDER_MOST_FIELDS || sites->size_bytes > MOST_SITE_BYTES)
		return NULL;
	site.provider = read_name(sites, &definition);
	site.name = read_name(sites, &definition);
	for (unsigned i = 0; i < site.shape.field_count; i++) {
		const char *name = read_name(sites, &definition);
		site.unit = i ? site.unit : name;
		site.keys[i] = make_key(sites, name, !i);
		if (site.shape.field_types[i] >= PROVIDER_FIELD_TYPES)
			return NULL;
	}
	if (definition.failed)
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

static void add_other(struct buffer *json, enum provider_field type, uint64_t word, struct cursor *values)
{
	double real;
	memcpy(&real, &word, sizeof(real));
	if (type == PROVIDER_FLAG) {
		buffer_add_text(json, word ? "true" : "false");
	} else if (type == PROVIDER_POINTER) {
		buffer_printf(json, "\"0x%" PRIx64 "\"", word);
	} else if (type == PROVIDER_TEXT ? word == PROVIDER_NO_TEXT : !isfinite(real)) {
		buffer_add_text(json, "null");
	} else if (type != PROVIDER_TEXT) {
		real_add_text(json, real, type == PROVIDER_FLOAT);
	} else {
		struct cursor text = cursor_split(values, word);
		cursor_take(values, -word & 7);
		text_add_value(json, (struct string){text.failed ? "" : (const char *)text.at, text.left}, SYNTAX_JSON);
	}
}

bool site_read_fields(const struct site *site, struct cursor *values, struct buffer *json)
{
	json->count = 0;
	if (!site->shape.field_count)
		buffer_add_char(json, '{');
	for (unsigned i = 0; i < site->shape.field_count; i++) {
		enum provider_field type = site->shape.field_types[i];
		struct string key = site->keys[i];
		uint64_t word = cursor_u64(values);
		vec_reserve(json, key.length + KEY_SLACK_BYTES + 1 + DECIMAL_MOST_BYTES);
		char *at = json->items + json->count;
		if (key.length <= KEY_SLACK_BYTES)
			memcpy(at, key.text, KEY_SLACK_BYTES);
		else
			memcpy(at, key.text, key.length);
		at += key.length;
		if (type == PROVIDER_SIGNED && (int64_t)word < 0) {
			*at++ = '-';
			word = -word;
		}
		json->count = (type <= PROVIDER_UNSIGNED ? put_decimal(at, word) : at) - json->items;
		if (type > PROVIDER_UNSIGNED)
			add_other(json, type, word, values);
	}
	buffer_add_char(json, '}');
	return !values->failed && !values->left;
}
