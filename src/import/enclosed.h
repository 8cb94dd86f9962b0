// Names from the PDBs that came in one archive with a trace. They are written into it, as the archive is not kept.
#pragma once

#include "import/importer.h"

// For a Windows binary whose frames have all been defined. Returns the detail for its `naming` event.
enum name_detail enclosed_name_frames(struct import *import, const struct frame_set *frames);
