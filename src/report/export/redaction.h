// What --redact makes of each text of a trace. Only the fields and facts that redaction.c lists keep their words, so
// whatever is added to the format later is disguised until somebody decides otherwise.
#pragma once

#include "model/model.h"
#include "report/export/disguises.h"

enum treatment {
	TREAT_TEXT, // the default: disguise_text
	TREAT_NAME, // disguise_name
	TREAT_PATH, // disguise_path
	TREAT_WORD, // ours or the kernel's, and kept as it is
	TREAT_DROP,
	TREAT_COUNT
};

// Learns the names of the users and hosts that the trace, or this machine, knows.
bool redaction_learn(struct model *model, struct disguises *disguises, struct error *err);

// Of a STRING field.
enum treatment redaction_of_field(const struct event_type *type, const struct event_field *field);
enum treatment redaction_of_subject(const struct model *model, const struct event_event *event);
enum treatment redaction_of_fact(const char *name);

// NULL if the text is dropped. Otherwise as for the disguises.
const char *redaction_apply(struct disguises *disguises, enum treatment treatment, struct string text);
