// Events name their provider, but the files of Windows' tools know it by its GUID.
#pragma once

// Followed by the GUID in lower case; the value is the name.
#define FACT_PROVIDER "provider_"
