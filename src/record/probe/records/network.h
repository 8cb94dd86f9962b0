// SPDX-License-Identifier: MIT OR GPL-2.0-only
#pragma once

#include "record/probe/record.h"

#define RECORDS_network(R)
#define CONFIG_network
