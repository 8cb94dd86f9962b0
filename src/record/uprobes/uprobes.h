// Puts breakpoints that run a BPF program on instructions of a file, in one process or in all.
//
// They belong to descriptors, so they go when the recorder does, however it ends. No return address is ever replaced.
#pragma once

#include "record/descriptors.h"
#include "record/probes.h"

struct uprobe {
	uint64_t offset;           // of the instruction in the file: see image_offset_of
	uint64_t semaphore_offset; // of a 16-bit counter that the kernel raises meanwhile, or 0
	uint64_t cookie;           // for bpf_get_attach_cookie
};

// A source's `check`.
bool uprobes_check(const struct kernel_features *kernel, struct error *err);

// Whether the kernel takes any number in one call. Otherwise each takes a descriptor, a millisecond to attach, and some
// hundredths of a second to remove.
bool uprobes_come_in_bulk(void);

// Between probes_open and probes_load, for each program in SEC("uprobe").
void uprobes_configure(struct probes *probes, const char *program);

// Appends what holds them to `links`, also on failure. A `pid` of 0 stands for every process. Otherwise they stay with
// the process through exec, and the file need not be mapped yet; its children do not get them. It reads the file, which
// can block, and any thread may call.
bool uprobes_attach(int program_fd, int file_fd, pid_t pid, const struct uprobe *uprobes, size_t count,
                    struct descriptors *links, struct error *err);

// The kernel takes long to remove them, so threads wait for that. A zeroed remover is ready.
struct uprobe_remover {
	struct descriptors waiting;
	VEC(struct job *) jobs;
};

// Takes `links`, which may be empty. Call it now and then, so that what had to wait gets its turn.
void uprobes_remove(struct uprobe_remover *remover, struct descriptors *links);

// Waits for those that are on their way, and leaves any long list to descriptors_let_go.
void uprobe_remover_cleanup(struct uprobe_remover *remover);
