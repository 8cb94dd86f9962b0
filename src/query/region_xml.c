// WPA's files of regions of interest.
#include <strings.h>

#include "base/xml.h"
#include "query/regions.h"

enum {
	MOST_IDENTIFIERS = 32
};

struct reader {
	struct regions *regions;
	struct xml xml;
	const char *obstacle; // why the region being read is left out, or NULL
};

static void reader_cleanup(struct reader *reader)
{
	xml_cleanup(&reader->xml);
}

#define SQL(...) regions_printf(reader->regions, __VA_ARGS__)

static bool is_true(const struct xml_element *element, const char *name)
{
	const char *value = xml_attribute(element, name);
	return value && (!strcasecmp(value, "true") || !strcmp(value, "1"));
}

static const char *field_sql(struct reader *reader, const char *name)
{
	if (!name || strchr(name, '"'))
		reader->obstacle = "a field without a usable name";
	return SQL("CAST(fields ->> '$.\"%q\"' AS TEXT)", name ? name : "");
}

static const char *literal_pattern(struct reader *reader, const char *text)
{
	SCOPED(buffer) struct buffer pattern = {0};
	for (const char *at = text; at && *at; at++)
		if (*at != '{' && *at != '}')
			buffer_printf(&pattern, strchr("[*?", *at) ? "[%c]" : "%c", *at);
	return text ? SQL("%s", buffer_text(&pattern)) : NULL;
}

static const char *identifier_sql(struct reader *reader, const struct xml_element *identifier)
{
	const char *field = field_sql(reader, xml_attribute(identifier, "FieldName"));
	const char *value = xml_attribute(identifier, "FieldValue");
	const char *relation = xml_attribute(identifier, "FieldValueRelationship");
	value = value ? value : "";
	if (!relation || !strcasecmp(relation, "IsEqual") || !strcasecmp(relation, "Equal"))
		return SQL("%s = %Q", field, value);
	if (!strcasecmp(relation, "Contains") || !strcasecmp(relation, "DoesNotContain"))
		return SQL("instr(%s, %Q) %s 0", field, value, strcasecmp(relation, "Contains") ? "=" : ">");
	if (strcasecmp(relation, "RegEx") != 0)
		reader->obstacle = SQL("the relationship %.100s", relation);
	return SQL("matched(%s, %Q) IS NOT NULL", field, value);
}

static void add_condition(struct reader *reader, struct region_end *end, const char *condition)
{
	end->where = end->where ? SQL("%s AND %s", end->where, condition) : condition;
}

// A span of a Windows trace has the header of its start, and must not count as another.
static void add_number(struct reader *reader, struct region_end *end, const struct xml_element *event, const char *name,
                       const char *in_header)
{
	if (xml_attribute(event, name))
		add_condition(reader, end,
		              SQL("coalesce(iif(kind IS NULL, %s, NULL), %s, '0') = %Q", in_header,
		                  field_sql(reader, name), xml_attribute(event, name)));
}

static void read_end(struct reader *reader, const struct xml_element *element, struct region_end *end)
{
	const struct xml_element *event = xml_child(element, "Event"), *duration = xml_child(element, "Duration");
	if (duration) {
		const char *multiplier = xml_attribute(duration, "Multiplier");
		end->length_ns = SQL("%s * CAST(%Q AS REAL)", field_sql(reader, xml_attribute(duration, "Duration")),
		                     multiplier ? multiplier : "1");
	} else if (!event || xml_next(event, "Event")) {
		reader->obstacle = "an end that is not one event";
	}
	end->provider = literal_pattern(reader, xml_attribute(event, "Provider"));
	end->name = literal_pattern(reader, xml_attribute(event, "Name"));
	add_number(reader, end, event, "Id", field_sql(reader, "etw_id"));
	add_number(reader, end, event, "Opcode", field_sql(reader, "etw_opcode"));
	// A Windows trace has the opcode in the name too.
	if (end->name && xml_attribute(event, "Opcode")) {
		add_condition(reader, end, SQL("lower(name || '/') GLOB lower('%q/*')", end->name));
		end->name = SQL("%s*", end->name);
	}
	size_t count = 0;
	XML_FOR(identifier, element, "PayloadIdentifier")
		if (++count <= MOST_IDENTIFIERS)
			add_condition(reader, end, identifier_sql(reader, identifier));
	if (count > MOST_IDENTIFIERS)
		reader->obstacle = "too many payload identifiers";
}

static const char *key_sql(struct reader *reader, const char *field, const char *pattern)
{
	return pattern ? SQL("matched(%s, %Q)", field_sql(reader, field), pattern) : field_sql(reader, field);
}

static void read_keys(struct reader *reader, const struct xml_element *match, struct region *region)
{
	size_t count = 0;
	if (is_true(match, "TID") || is_true(match, "PID"))
		region->start.keys[count++] = region->stop.keys[0] =
		        is_true(match, "TID") ? "thread_key" : "process_key";
	if (is_true(match, "AID")) {
		region->start.keys[count] = region->stop.keys[count] = field_sql(reader, "etw_activity");
		count++;
	}
	XML_FOR(payload, match, "Payload") {
		if (count == MOST_REGION_KEYS) {
			reader->obstacle = "too many keys";
			return;
		}
		const char *field = xml_attribute(payload, "FieldName"),
		           *target = xml_attribute(payload, "TargetFieldName");
		region->start.keys[count] = key_sql(reader, field, xml_attribute(payload, "FieldValueRegEx"));
		region->stop.keys[count++] =
		        key_sql(reader, target ? target : field, xml_attribute(payload, "TargetFieldValueRegEx"));
	}
}

static void read_label(struct reader *reader, const struct xml_element *naming, struct region *region)
{
	const char *field = xml_attribute(naming, "NameField"), *end = xml_attribute(naming, "InstanceEndpoint");
	if (field && (!end || strcasecmp(end, "Stop") != 0 || region->stop.length_ns))
		region->start.label = field_sql(reader, field);
	if (field && (!end || strcasecmp(end, "Start") != 0 || region->start.length_ns))
		region->stop.label = field_sql(reader, field);
}

static bool read_region(struct reader *reader, const struct xml_element *element, const char *name, struct error *err)
{
	struct region region = {name, .may_be_absent = true};
	reader->obstacle = xml_child(element, "Filter") ? "a filter" : NULL;
	read_end(reader, xml_child(element, "Start"), &region.start);
	read_end(reader, xml_child(element, "Stop"), &region.stop);
	read_keys(reader, xml_child(xml_child(element, "Match"), "Event"), &region);
	read_label(reader, xml_child(xml_child(element, "Naming"), "PayloadBased"), &region);
	if (region.start.length_ns && region.stop.length_ns)
		reader->obstacle = "a duration at both ends";
	if (!reader->obstacle)
		return regions_add(reader->regions, &region, err) || xml_fail_at(&reader->xml, element, err);
	vec_push(&reader->regions->notes, SQL("%s:%d: the region %s is left out, since it has %s", reader->xml.origin,
	                                      element->line, name, reader->obstacle));
	return true;
}

// A region without events only lends its name to those inside it.
static bool read_children(struct reader *reader, const struct xml_element *parent, const char *prefix,
                          struct error *err)
{
	XML_FOR(element, parent, "Region") {
		const char *name = xml_attribute(element, "FriendlyName");
		name = name ? name : xml_attribute(element, "Name");
		SCOPED(mem)
		char *path = mem_printf("%.200s%s%.200s", prefix, *prefix ? "/" : "", name ? name : "unnamed");
		bool has_events = xml_child(element, "Start") || xml_child(element, "Stop");
		if ((has_events && !read_region(reader, element, SQL("%s", path), err)) ||
		    !read_children(reader, element, path, err))
			return false;
	}
	return true;
}

bool regions_parse_xml(struct regions *regions, const char *origin, const char *text, struct error *err)
{
	SCOPED(reader) struct reader reader = {regions};
	if (!xml_parse(origin, text, strlen(text), &reader.xml, err))
		return false;
	const struct xml_element *all = xml_child(xml_child(reader.xml.root, "Instrumentation"), "Regions");
	if (!xml_child(all, "RegionRoot"))
		return fail_usage(err, "%s is not a file of regions: it has no Instrumentation/Regions/RegionRoot",
		                  origin);
	XML_FOR(root, all, "RegionRoot")
		if (!read_children(&reader, root, "", err))
			return false;
	return true;
}
