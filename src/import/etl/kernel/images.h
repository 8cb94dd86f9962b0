// Programs, DLLs and drivers. After the last record their loads and unloads are replayed, to turn addresses into
// frames.
#pragma once

#include "import/etl/kernel/subject.h"

// Moves the replay forward. The result stands for the code of a process and of the kernel, until either changes.
uint32_t etl_images_view(struct etl *etl, uint32_t process, int64_t time_ns);

struct etl_frame {
	uint32_t id;
	bool is_kernel;      // in the kernel or a driver
	bool starts_threads; // in ntdll.dll
};

// `view` is the latest for `process`.
struct etl_frame etl_images_frame(struct etl *etl, uint32_t process, uint32_t view, uint64_t address);

// Once all frames are made.
void etl_images_name_frames(struct etl *etl);
