// SPDX-License-Identifier: MIT OR GPL-2.0-only
#pragma once

#include "record/probe/record.h"

#define RECORDS_generic(R)
#define CONFIG_generic
