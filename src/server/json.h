// Writes the JSON of a reply, and puts in the commas. `name` is a member's, or NULL in an array or at the top.
#pragma once

#include "query/result.h"
#include "query/step.h"

void json_open_object(struct buffer *out, const char *name);
void json_close_object(struct buffer *out);
void json_open_array(struct buffer *out, const char *name);
void json_close_array(struct buffer *out);

// Runs the block that follows between the brackets. The block must not be left early.
#define JSON_OBJECT(out, name) JSON_BLOCK(json_open_object(out, name), json_close_object(out), __COUNTER__)
#define JSON_ARRAY(out, name) JSON_BLOCK(json_open_array(out, name), json_close_array(out), __COUNTER__)
#define JSON_BLOCK(open, close, number) JSON_NUMBERED_BLOCK(open, close, number)
#define JSON_NUMBERED_BLOCK(open, close, n) \
	for (bool inside_##n = ((open), true); inside_##n; inside_##n = ((close), false))

void json_add_flag(struct buffer *out, const char *name, bool flag);
void json_add_text(struct buffer *out, const char *name, const char *text); // NULL is null

// For counts and positions on the screen, which the page may round. MISSING is null.
void json_add_integer(struct buffer *out, const char *name, int64_t integer);
void json_add_integers(struct buffer *out, const char *name, const int64_t *integers, size_t count);

// An array with an integer for each item of a VEC.
#define JSON_ADD_EACH(out, name, item, vec, integer) \
	JSON_ARRAY(out, name) \
		VEC_FOR(item, vec) \
	json_add_integer(out, NULL, integer)

// For figures that the page shows: an integer that a double cannot hold is {"big": "DIGITS"}.
void json_add_value(struct buffer *out, const char *name, const struct model *model, struct value value);

void json_add_step(struct buffer *out, const char *name, const struct rows *rows, struct step step);
void json_add_path(struct buffer *out, const char *name, const struct rows *rows, struct steps steps);
void json_add_heading(struct buffer *out, const char *column, enum column_type type);

// Adds a member for each of the result's columns.
void json_add_members(struct buffer *out, const struct result *result, size_t row);
void json_add_sheet(struct buffer *out, const char *name, const struct result *result);
