// Finds the files that were mapped. A build id decides where the recording has one.
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include "base/file.h"
#include "import/perf/code.h"
#include "symbols/debug_search.h"
#include "symbols/download.h"

char *code_cache_path(const struct build_id *id, const char *name)
{
	const char *folder = getenv("PERF_BUILDID_DIR"), *home = getenv("HOME");
	if (!id->size || (!folder && !home))
		return NULL;
	struct build_id_text hex = build_id_text(id);
	return mem_printf("%s%s/.build-id/%.2s/%s%s%s", folder ? folder : home, folder ? "" : "/.debug", hex.text,
	                  hex.text + 2, *name ? "/" : "", name);
}

bool code_is_from_here(const struct code *code)
{
	struct utsname here;
	const struct perf_file *file = code->file;
	return file->host && file->release && !uname(&here) && !strcmp(file->host, here.nodename) &&
	       !strcmp(file->release, here.release);
}

static void find_code_segment(struct binary *binary, const struct elf_file *file)
{
	GElf_Phdr segment;
	for (int i = 0; !binary->code.size && gelf_getphdr(file->elf, i, &segment); i++) {
		if (segment.p_type == PT_LOAD && segment.p_flags & PF_X) {
			binary->code.address = segment.p_vaddr;
			binary->code.size = segment.p_memsz;
		}
	}
}

static bool on_match(void *context, struct elf_file *match, const char *path)
{
	SCOPED(elf_file) struct elf_file *file = match;
	struct binary *binary = context;
	find_code_segment(binary, file);
	if (!elf_file_section(file, ".text"))
		return false;
	binary->found_path = path ? mem_strdup(path) : NULL;
	image_open(fcntl(file->fd, F_DUPFD_CLOEXEC, 0), &binary->image, &(struct error){0});
	return true;
}

static bool seek_by_build_id(struct code *code, struct binary *binary)
{
	struct debug_search search = {&code->search, binary->frames.name, -1, binary->build_id, on_match, binary};
	if (debug_search_path(&search, binary->frames.path))
		return true;
	// Old versions of perf put the file where newer ones have a folder.
	static const char *const names[] = {"elf", "vdso", ""};
	for (size_t i = 0; i < COUNT_OF(names); i++) {
		SCOPED(mem) char *cached = code_cache_path(&binary->build_id, names[i]);
		if (debug_search_path(&search, cached))
			return true;
	}
	return debug_search_build_id(&search) ||
	       debug_search_offer(&search, download(&code->search, DOWNLOAD_BINARY, &binary->build_id, search.module));
}

// perf lists no build ids in a pipe, or if it is killed.
static void seek_by_path(struct code *code, struct binary *binary)
{
	SCOPED(fd) int fd = file_open_regular(AT_FDCWD, binary->frames.path);
	struct stat status;
	if (fd >= 0 && !fstat(fd, &status) &&
	    (binary->inode ? binary->inode == status.st_ino : code_is_from_here(code)))
		image_open(MOVE_FD(fd), &binary->image, &(struct error){0});
}

static void seek_own_vdso(struct code *code, struct binary *binary)
{
	SCOPED(image) struct image *image = NULL;
	if ((binary->build_id.size || code_is_from_here(code)) &&
	    image_open_vdso(binary->is_low, &image, &(struct error){0}) &&
	    (!binary->build_id.size || build_id_equal(&binary->build_id, image_build_id(image))))
		binary->image = MOVE(image);
}

void code_seek(struct code *code, struct binary *binary)
{
	if (EXCHANGE(binary->was_sought, true) || (binary->build_id.size && seek_by_build_id(code, binary)))
		return;
	if (!binary->frames.path)
		seek_own_vdso(code, binary);
	else if (!binary->build_id.size)
		seek_by_path(code, binary);
}
