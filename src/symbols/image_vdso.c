// The vDSO has no file, so its image is a copy of the one that the kernel maps for us.
#include <asm/prctl.h>
#include <elf.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/file.h"
#include "symbols/image.h"

enum {
	MAPS_MOST_BYTES = 64 << 20,
	MOST_RANGES = 8,
	PAGE_BYTES = 4096,
	SPARE_BYTES = 1 << 20, // room for the vDSO and the kernel's data pages before it
};

// Our vDSO and the data pages that go with it.
struct own_vdso {
	struct range {
		uintptr_t start, end;
	} code, all[MOST_RANGES];
	size_t count;
};

static bool find_own(struct own_vdso *own, struct error *err)
{
	SCOPED(buffer) struct buffer maps = {0};
	if (!file_read_path("/proc/self/maps", &maps, MAPS_MOST_BYTES))
		return fail_os(err, "reading /proc/self/maps");
	for (char *rest = buffer_text(&maps), *line; (line = strsep(&rest, "\n")) && own->count < MOST_RANGES;) {
		struct range range;
		char name[8];
		if (sscanf(line, "%lx-%lx %*s %*s %*s %*s %5s", &range.start, &range.end, name) != 3)
			continue;
		if (!strcmp(name, "[vdso"))
			own->code = range;
		if (!strcmp(name, "[vdso") || !strcmp(name, "[vvar"))
			own->all[own->count++] = range;
	}
	return own->code.start || fail(err, "this kernel maps no vDSO");
}

// Runs in a child, as the kernel maps a vDSO only for a process that has none. Makes system calls and nothing else.
static void copy_32_bit(const struct own_vdso *own, int fd)
{
	char *spare = mmap(NULL, SPARE_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (spare == MAP_FAILED || munmap(spare, SPARE_BYTES))
		return;
	for (size_t i = 0; i < own->count; i++)
		munmap((void *)own->all[i].start, own->all[i].end - own->all[i].start);
	long size = syscall(SYS_arch_prctl, ARCH_MAP_VDSO_32, spare);
	// The data pages come first, and their number varies. Some fault when read, which a system call survives.
	for (char *page = spare; size > 0 && page < spare + SPARE_BYTES; page += PAGE_BYTES) {
		if (syscall(SYS_pwrite64, fd, page, SELFMAG, 0) == SELFMAG && !memcmp(page, ELFMAG, SELFMAG)) {
			syscall(SYS_pwrite64, fd, page, size, 0);
			return;
		}
	}
}

static bool copy_in_child(const struct own_vdso *own, int fd)
{
	sigset_t all, before;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	// Unlike fork, this sends no SIGCHLD, and no other wait can collect the child.
	pid_t child = (pid_t)syscall(SYS_clone, 0, NULL, NULL, NULL, 0);
	if (child == 0) {
		copy_32_bit(own, fd);
		syscall(SYS_exit_group, 0);
	}
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return child > 0 && TEMP_FAILURE_RETRY(waitpid(child, NULL, __WCLONE)) == child;
}

bool image_open_vdso(bool is_32_bit, struct image **image_out, struct error *err)
{
	struct own_vdso own = {0};
	if (!find_own(&own, err))
		return false;
	SCOPED(fd) int fd = memfd_create("vdso", MFD_CLOEXEC);
	if (fd < 0 || !(is_32_bit ? copy_in_child(&own, fd)
	                          : file_write(fd, (const void *)own.code.start, own.code.end - own.code.start)))
		return fail_os(err, "copying the vDSO");
	return image_open(MOVE_FD(fd), image_out, err) ||
	       fail(err, "the kernel did not provide its %d-bit vDSO", is_32_bit ? 32 : 64);
}
