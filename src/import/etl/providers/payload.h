// Decodes a record by its schema.
#pragma once

#include "import/etl/providers/json.h"
#include "import/etl/providers/schema.h"

// The JSON object of its fields, followed by what its header says. Newer versions of an event add fields at the end,
// so a payload may end before its schema does; bytes that the schema does not account for are kept in hex. `related`
// is the activity that caused it, or zero.
struct string etw_payload_decode(struct etw_json *json, const struct etw_schema *schema,
                                 const struct etl_record *record, struct etl_guid related);
