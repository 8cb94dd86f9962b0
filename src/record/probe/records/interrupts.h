// SPDX-License-Identifier: MIT OR GPL-2.0-only
#pragma once

#include "record/probe/record.h"

#define RECORDS_interrupts(R)
#define CONFIG_interrupts
#define CPU_STATE_interrupts
