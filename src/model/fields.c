#include "model/fields.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <yajl/yajl_parse.h>

#include "base/buffer.h"
#include "base/bulk.h"
#include "base/parse.h"

#define TAKEN_PREFIX "field_"

enum {
	LONGEST_NAME = 100,
	SPARE_COLUMNS = 2, // are left for what others add
	NO_FIELD = 1 << 29
};

// A bit for each.
enum value_sort {
	SORT_FLAG,
	SORT_INTEGER,
	SORT_REAL, // as real_to_raw gives it
	SORT_TEXT  // a string's id
};

struct field {
	uint32_t name, key; // its column's name, in the model; and how the trace first spells it, in `keys`
	unsigned sorts;
	size_t row_count;
	struct store store; // if it was chosen
};

struct member {
	int64_t value;
	uint32_t field : 30, sort : 2;
} __attribute__((packed, aligned(4)));

struct survey {
	struct model *model;
	const struct table_decl *decl;
	struct strings wanted; // in lower case; empty for all
	struct strings keys;
	VEC(uint32_t) field_by_key;
	struct idmap field_by_name; // plus 1
	VEC(struct field) fields;
	VEC(struct member) members;

	// Each object is parsed once, however many rows have it.
	uint32_t *object_by_text; // plus 1
	VEC(size_t) object_ends;  // in `members`

	yajl_handle parser;
	struct string text;
	size_t nested_from, end_at;
	unsigned depth;
	uint32_t field;
};

static void survey_cleanup(struct survey *survey)
{
	strings_cleanup(&survey->wanted);
	strings_cleanup(&survey->keys);
	vec_free(&survey->field_by_key);
	idmap_cleanup(&survey->field_by_name);
	VEC_FOR(field, &survey->fields)
		store_cleanup(&field->store);
	vec_free(&survey->fields);
	vec_free(&survey->members);
	free(survey->object_by_text);
	vec_free(&survey->object_ends);
	if (survey->parser)
		yajl_free(survey->parser);
}

static void spell_plainly(struct string text, char outside, struct buffer *out)
{
	for (size_t i = 0; i < text.length; i++) {
		unsigned char letter = text.text[i];
		buffer_add_char(out, (char)(isalnum(letter) || letter == '_' ? tolower(letter) : outside));
	}
}

static void note_wanted(struct survey *survey, const char *words)
{
	SCOPED(buffer) struct buffer plain = {0};
	spell_plainly((struct string){words, strlen(words)}, ' ', &plain);
	strings_intern(&survey->wanted, "", 0);
	for (char *rest = buffer_text(&plain), *word; (word = strtok_r(rest, " ", &rest));)
		strings_intern(&survey->wanted, word, strlen(word));
}

static bool is_taken(const struct table_decl *decl, const char *name)
{
	const struct table_decl *declared = decl;
	table_decl_find(decl->name, &declared, &(struct error){0});
	return !*name || isdigit((unsigned char)*name) || !strcmp(name, "count") || !strcmp(name, "rowid") ||
	       column_decl_index(declared, name) >= 0;
}

static uint32_t find_field(struct survey *survey, uint32_t key)
{
	struct string spelled = strings_get(&survey->keys, key);
	SCOPED(buffer) struct buffer plain = {0};
	spell_plainly((struct string){spelled.text, MIN(spelled.length, LONGEST_NAME)}, '_', &plain);
	SCOPED(mem)
	char *name = mem_printf("%s%s", is_taken(survey->decl, buffer_text(&plain)) ? TAKEN_PREFIX : "",
	                        buffer_text(&plain));
	if (column_decl_index(survey->decl, name) >= 0 || survey->fields.count == NO_FIELD ||
	    (survey->wanted.all.count && !strings_find(&survey->wanted, name, strlen(name))))
		return NO_FIELD;
	uint32_t id = model_intern(survey->model, name), *known = idmap_slot(&survey->field_by_name, id);
	if (!*known) {
		vec_push(&survey->fields, (struct field){id, key});
		*known = survey->fields.count;
	}
	return *known - 1;
}

static int on_key(void *context, const unsigned char *text, size_t length)
{
	struct survey *survey = context;
	if (survey->depth != 1)
		return true;
	uint32_t key = strings_intern(&survey->keys, (const char *)text, length);
	if (key > survey->field_by_key.count)
		vec_push(&survey->field_by_key, find_field(survey, key));
	survey->field = survey->field_by_key.items[key - 1];
	return true;
}

static bool is_wanted(const struct survey *survey)
{
	return survey->depth == 1 && survey->field != NO_FIELD;
}

static int add_member(struct survey *survey, enum value_sort sort, int64_t value)
{
	vec_push(&survey->members, (struct member){value, survey->field, sort});
	return true;
}

static int on_text(void *context, const unsigned char *bytes, size_t length)
{
	struct survey *survey = context;
	const char *text = (const char *)bytes;
	return !is_wanted(survey) ||
	       add_member(survey, SORT_TEXT, strings_intern(&survey->model->strings, text, strnlen(text, length)));
}

static int on_flag(void *context, int flag)
{
	return !is_wanted(context) || add_member(context, SORT_FLAG, flag != 0);
}

// A whole number that does not fit stays text, since it is more likely an id than an amount.
static int on_number(void *context, const char *digits, size_t length)
{
	if (!is_wanted(context))
		return true;
	char copy[64], *end;
	if (length >= sizeof(copy))
		return on_text(context, (const unsigned char *)digits, length);
	*(char *)mempcpy(copy, digits, length) = '\0';
	errno = 0;
	int64_t integer = strtoll(copy, &end, 10);
	if (!*end && !errno && integer != MISSING)
		return add_member(context, SORT_INTEGER, integer);
	double real = *end ? strtod(copy, NULL) : NAN;
	return isfinite(real) ? add_member(context, SORT_REAL, real_to_raw(real))
	                      : on_text(context, (const unsigned char *)digits, length);
}

static int on_open(void *context)
{
	struct survey *survey = context;
	if (survey->depth++ == 1)
		survey->nested_from = yajl_get_bytes_consumed(survey->parser) - 1;
	return true;
}

// An array or object in a field is its text.
static int on_close(void *context)
{
	struct survey *survey = context;
	survey->end_at = yajl_get_bytes_consumed(survey->parser);
	return --survey->depth != 1 || on_text(survey, (const unsigned char *)survey->text.text + survey->nested_from,
	                                       survey->end_at - survey->nested_from);
}

// What is not JSON gives the members that come before the fault.
static void parse_object(struct survey *survey, struct string text)
{
	static const yajl_callbacks callbacks = {.yajl_boolean = on_flag,
	                                         .yajl_number = on_number,
	                                         .yajl_string = on_text,
	                                         .yajl_start_map = on_open,
	                                         .yajl_map_key = on_key,
	                                         .yajl_end_map = on_close,
	                                         .yajl_start_array = on_open,
	                                         .yajl_end_array = on_close};
	if (!survey->parser) {
		survey->parser = mem_checked(yajl_alloc(&callbacks, NULL, survey));
		yajl_config(survey->parser, yajl_allow_multiple_values, 1);
		yajl_config(survey->parser, yajl_dont_validate_strings, 1);
	}
	survey->text = text;
	survey->depth = survey->end_at = 0;
	survey->field = NO_FIELD;
	if (yajl_parse(survey->parser, (const unsigned char *)text.text, text.length) != yajl_status_ok ||
	    survey->depth || survey->end_at != text.length)
		yajl_free(MOVE(survey->parser));
}

struct members {
	const struct member *first, *end;
};

static struct members members_of(struct survey *survey, int64_t text)
{
	if (text == MISSING)
		return (struct members){0};
	uint32_t *object = &survey->object_by_text[text];
	if (!*object) {
		parse_object(survey, model_known_text(survey->model, text));
		*object = survey->object_ends.count;
		vec_push(&survey->object_ends, survey->members.count);
	}
	const size_t *end = &survey->object_ends.items[*object];
	return (struct members){survey->members.items + end[-1], survey->members.items + *end};
}

static enum column_type type_of(const struct survey *survey, const struct field *field)
{
	if (field->sorts & 1 << SORT_TEXT)
		return field->sorts == 1 << SORT_TEXT ? TYPE_TEXT : TYPE_ANY;
	if (field->sorts & 1 << SORT_REAL)
		return TYPE_REAL;
	const char *name = model_known_text(survey->model, field->name).text;
	if (field->sorts == 1 << SORT_FLAG)
		return TYPE_FLAG;
	if (!strcmp(name, "id") || ends_with(name, "_id") || ends_with(name, "pid") || ends_with(name, "_tid"))
		return TYPE_NUMBER;
	return ends_with(name, "_ns") ? TYPE_DURATION : ends_with(name, "bytes") ? TYPE_BYTES : TYPE_COUNT;
}

static int64_t value_for(struct model *model, const struct field *field, const struct member *member)
{
	if (member->sort == SORT_TEXT)
		return member->value;
	if (!(field->sorts & 1 << SORT_TEXT))
		return field->sorts & 1 << SORT_REAL && member->sort != SORT_REAL ? real_to_raw((double)member->value)
		                                                                  : member->value;
	char text[32];
	if (member->sort == SORT_REAL)
		snprintf(text, sizeof(text), "%.15g", real_from_raw(member->value));
	else
		snprintf(text, sizeof(text), "%" PRId64, member->value);
	return model_intern(model, text);
}

static int compare_uses(const void *left, const void *right)
{
	const struct field *a = *(struct field *const *)left, *b = *(struct field *const *)right;
	return a->row_count != b->row_count ? COMPARE(b->row_count, a->row_count) : COMPARE(a->key, b->key);
}

// Gives a store to those that most rows have.
static void choose_fields(struct survey *survey, size_t room, uint32_t row_count)
{
	SCOPED(vec) VEC(struct field *) ranked = {0};
	VEC_FOR(field, &survey->fields)
		vec_push(&ranked, field);
	vec_sort(&ranked, compare_uses);
	for (size_t i = 0; i < MIN(room, ranked.count); i++) {
		struct field *field = ranked.items[i];
		store_init(&field->store, type_of(survey, field) == TYPE_REAL ? STORE_WIDE : STORE_SMALL, row_count);
		for (uint32_t row = 0; row < row_count; row++)
			store_set(&field->store, row, MISSING);
	}
}

static bool add_columns(struct survey *survey, struct error *err)
{
	VEC_FOR(field, &survey->fields) {
		if (!field->store.form)
			continue;
		SCOPED(mem) char *about = mem_printf("The field %.200s", strings_get(&survey->keys, field->key).text);
		struct column_decl column = {model_known_text(survey->model, field->name).text, type_of(survey, field),
		                             .about = about};
		if (!table_add_values(survey->model, survey->decl, &column, &field->store, err))
			return false;
	}
	return true;
}

bool fields_discover(struct model *model, struct table *table, const char *words, struct error *err)
{
	int index = column_decl_index(table->decl, "fields");
	size_t most_columns = TABLE_MOST_COLUMNS - (words ? 0 : SPARE_COLUMNS);
	if (table->decl->column_count >= most_columns)
		return true;
	if (!table_load(model, table->decl, 1ULL << index, &table, err))
		return false;
	const struct column *column = &table->columns[index];
	SCOPED(survey) struct survey survey = {model, table->decl};
	survey.object_by_text = bulk_array(model->strings.all.count + 1, sizeof(*survey.object_by_text));
	vec_push(&survey.object_ends, 0);
	vec_reserve(&survey.members, 1);
	vec_reserve(&survey.fields, 1);
	if (words)
		note_wanted(&survey, words);
	for (uint32_t row = 0; row < table->row_count; row++) {
		for (struct members own = members_of(&survey, column_get(column, row)); own.first != own.end;
		     own.first++) {
			survey.fields.items[own.first->field].sorts |= 1 << own.first->sort;
			survey.fields.items[own.first->field].row_count++;
		}
	}
	choose_fields(&survey, most_columns - table->decl->column_count, table->row_count);
	for (uint32_t row = 0; row < table->row_count; row++) {
		for (struct members own = members_of(&survey, column_get(column, row)); own.first != own.end;
		     own.first++) {
			struct field *field = &survey.fields.items[own.first->field];
			if (field->store.form)
				store_set(&field->store, row, value_for(model, field, own.first));
		}
	}
	return add_columns(&survey, err);
}
