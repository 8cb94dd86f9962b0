// An instrumentation manifest, as EventSource logs it ahead of its events.
#include <strings.h>

#include "base/parse.h"
#include "base/xml.h"
#include "import/etl/providers/catalog.h"

struct reader {
	struct etw_catalog *catalog;
	uint32_t owner;
	struct xml xml;
	struct strings names; // of strings and templates, each after a letter that says which
	VEC(struct definition {
		const char *text;
		struct etw_field *fields;
	}) definitions;
};

static void reader_cleanup(struct reader *reader)
{
	xml_cleanup(&reader->xml);
	strings_cleanup(&reader->names);
	vec_free(&reader->definitions);
}

// Zeroed until it is defined. Valid until the next call.
static struct definition *definition_of(struct reader *reader, char kind, const char *name, size_t length)
{
	char key[2 * ETW_LONGEST_NAME] = {kind};
	length = MIN(length, sizeof(key) - 1);
	memcpy(key + 1, name, length);
	uint32_t id = strings_intern(&reader->names, key, 1 + length);
	vec_extend_to(&reader->definitions, id);
	return &reader->definitions.items[id - 1];
}

static const char *attribute(const struct xml_element *element, const char *name)
{
	const char *value = xml_attribute(element, name);
	return value ? value : "";
}

static struct definition *named_by(struct reader *reader, char kind, const struct xml_element *element,
                                   const char *name)
{
	const char *value = attribute(element, name);
	return definition_of(reader, kind, value, strlen(value));
}

static uint64_t number_of(const char *text)
{
	return strtoull(text, NULL, starts_with_any_case(text, "0x") ? 16 : 10);
}

static const char *without_prefix(const char *name)
{
	const char *colon = strchr(name, ':');
	return colon ? colon + 1 : name;
}

static const char *resolve_message(struct reader *reader, const char *message)
{
	static const char start[] = "$(string.";
	if (!starts_with(message, start))
		return message;
	const char *id = message + strlen(start), *text = definition_of(reader, 's', id, strcspn(id, ")"))->text;
	return text ? text : message;
}

static void read_map(struct reader *reader, const struct xml_element *element)
{
	struct etw_map *map = etw_catalog_map(reader->catalog, reader->owner, attribute(element, "name"));
	size_t count = 0;
	XML_FOR(entry, element, "map")
		count++;
	map->is_of_bits = xml_is(element, "bitMap");
	etw_map_reserve(&reader->catalog->store, map, count);
	XML_FOR(entry, element, "map")
		etw_map_add(&reader->catalog->store, map, number_of(attribute(entry, "value")),
		            resolve_message(reader, attribute(entry, "message")));
	etw_map_sort(map);
}

static enum in_type in_type_of(const char *name)
{
	static const char *const names[] = {"Null",
	                                    "UnicodeString",
	                                    "AnsiString",
	                                    "Int8",
	                                    "UInt8",
	                                    "Int16",
	                                    "UInt16",
	                                    "Int32",
	                                    "UInt32",
	                                    "Int64",
	                                    "UInt64",
	                                    "Float",
	                                    "Double",
	                                    "Boolean",
	                                    "Binary",
	                                    "GUID",
	                                    "Pointer",
	                                    "FILETIME",
	                                    "SYSTEMTIME",
	                                    "SID",
	                                    "HexInt32",
	                                    "HexInt64",
	                                    "CountedUnicodeString",
	                                    "CountedAnsiString",
	                                    NULL,
	                                    "CountedBinary"};
	for (enum in_type type = 0; type < COUNT_OF(names); type++)
		if (names[type] && !strcasecmp(name, names[type]))
			return type;
	return IN_UNKNOWN;
}

static enum out_type out_type_of(const char *name)
{
	static const struct {
		const char *start;
		enum out_type type;
	} types[] = {{"string", OUT_TEXT}, {"boolean", OUT_BOOLEAN}, {"HexInt", OUT_HEX},
	             {"HResult", OUT_HEX}, {"NTSTATUS", OUT_HEX},    {"Port", OUT_PORT},
	             {"IPv4", OUT_IPV4},   {"IPv6", OUT_IPV6},       {"SocketAddress", OUT_SOCKET_ADDRESS}};
	for (size_t i = 0; i < COUNT_OF(types); i++)
		if (starts_with_any_case(name, types[i].start))
			return types[i].type;
	return OUT_PLAIN;
}

// The lists that are being read, from the innermost.
struct scope {
	struct etw_fields list;
	const struct scope *outer;
	unsigned depth;
};

static struct amount amount_of(struct reader *reader, const struct scope *scope, const char *text)
{
	if (*text >= '0' && *text <= '9')
		return (struct amount){AMOUNT_FIXED, (uint16_t)number_of(text)};
	for (; *text && scope; scope = scope->outer) {
		const struct etw_field *field = etw_field_find(&reader->catalog->store, &scope->list, text);
		if (field)
			return (struct amount){AMOUNT_FIELD, .field = field};
	}
	return (struct amount){0};
}

static struct etw_field *read_fields(struct reader *reader, const struct xml_element *parent, const struct scope *outer)
{
	struct scope scope = {.outer = outer, .depth = outer ? outer->depth + 1 : 0};
	XML_FOR(element, parent, NULL) {
		bool is_struct = xml_is(element, "struct");
		if (!is_struct && !xml_is(element, "data"))
			continue;
		const char *count = attribute(element, "count"), *length = attribute(element, "length");
		struct amount counted = amount_of(reader, &scope, count), sized = amount_of(reader, &scope, length);
		struct etw_field *field =
		        etw_field_add(&reader->catalog->store, &scope.list, attribute(element, "name"));
		field->count = counted;
		field->length = sized;
		field->in = is_struct ? IN_STRUCT : in_type_of(without_prefix(attribute(element, "inType")));
		field->out = out_type_of(without_prefix(attribute(element, "outType")));
		if (*attribute(element, "map"))
			field->map = etw_catalog_map(reader->catalog, reader->owner, attribute(element, "map"));
		if ((*count && !counted.source) || (*length && !sized.source) || scope.depth > ETW_MOST_DEPTH)
			field->in = IN_UNKNOWN;
		else if (is_struct)
			field->members = read_fields(reader, element, &scope);
	}
	return scope.list.first;
}

static void read_event(struct reader *reader, const struct xml_element *event)
{
	const char *task = attribute(event, "task"), *opcode = attribute(event, "opcode");
	uint16_t id = (uint16_t)number_of(attribute(event, "value"));
	struct etw_schema *schema = etw_schema_new(&reader->catalog->store, SCHEMA_IN_TRACE,
	                                           *task ? without_prefix(task) : attribute(event, "symbol"),
	                                           strcmp(opcode, "win:Info") ? without_prefix(opcode) : NULL, id);
	schema->fields = named_by(reader, 't', event, "template")->fields;
	etw_catalog_describe(reader->catalog, reader->owner, ETL_EVENT, id,
	                     (uint16_t)number_of(attribute(event, "version")), schema);
}

// A manifest may have several providers.
static const struct xml_element *find_provider(const struct xml_element *root, struct etl_guid guid)
{
	char text[ETL_GUID_TEXT_SIZE];
	etl_guid_format(guid, text);
	const struct xml_element *events = xml_child(xml_child(root, "instrumentation"), "events");
	XML_FOR(provider, events, "provider")
		if (strcasestr(attribute(provider, "guid"), text))
			return provider;
	return xml_child(events, "provider");
}

bool etw_read_manifest(struct etw_catalog *catalog, struct etw_provider *provider, uint32_t owner, struct cursor xml,
                       struct error *err)
{
	SCOPED(reader) struct reader reader = {catalog, owner};
	char origin[sizeof("the manifest of ") + ETL_GUID_TEXT_SIZE];
	etl_guid_format(provider->guid, stpcpy(origin, "the manifest of "));
	if (!xml_parse(origin, xml.at, xml.left, &reader.xml, err))
		return false;
	const struct xml_element *root = reader.xml.root, *element = find_provider(root, provider->guid);
	if (!element)
		return fail(err, "%s has no provider", origin);
	if (!provider->name)
		provider->name = etw_name(&catalog->store, xml_attribute(element, "name"));
	XML_FOR(string, xml_child(xml_child(xml_child(root, "localization"), "resources"), "stringTable"), "string")
		named_by(&reader, 's', string, "id")->text = attribute(string, "value");
	XML_FOR(map, xml_child(element, "maps"), NULL)
		read_map(&reader, map);
	XML_FOR(template, xml_child(element, "templates"), "template") {
		struct etw_field *fields = read_fields(&reader, template, NULL);
		named_by(&reader, 't', template, "tid")->fields = fields;
	}
	XML_FOR(event, xml_child(element, "events"), "event")
		read_event(&reader, event);
	return true;
}
