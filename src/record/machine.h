// The facts that describe the machine. None of them identifies it beyond its host name: no serial number or address.
#pragma once

#include "record/session.h"

void machine_add_facts(struct session *session);
