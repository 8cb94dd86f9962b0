// The fact that says which system a trace is of. Without it, that is Linux.
#pragma once

#define FACT_SYSTEM "system"
#define SYSTEM_WINDOWS "windows"
