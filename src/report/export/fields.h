// An event's fields, which are whatever the file says, as a JSON object that is sure to be valid.
#pragma once

#include "report/export/disguises.h"

// Appends the fields. A subject that is not NULL is one more of them.
void fields_add_object(struct buffer *out, struct string fields, struct string subject);

// Appends the numbers and truth values, and a disguise for each text. What is nested may be bytes of anything, and a
// number may be a host's address, so those are left out.
void fields_add_disguised(struct buffer *out, struct string fields, struct disguises *disguises);
