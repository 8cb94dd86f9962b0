#include "symbols/pdb/cabinet.h"

#include <mspack.h>

#include "base/fd_path.h"
#include "base/mem.h"
#include "base/unpacked.h"

// libmspack opens files by name. The format itself limits a file to 2 GiB.
bool cabinet_unpack(int from_fd, int to_fd, struct error *err)
{
	struct short_text from = fd_path(from_fd), to = fd_path(to_fd); // it keeps the names
	struct mscab_decompressor *reader = mem_checked(mspack_create_cab_decompressor(NULL));
	struct mscabd_cabinet *cabinet = reader->open(reader, from.text);
	struct mscabd_file *file = cabinet ? cabinet->files : NULL;
	bool is_too_large =
	        file && (uint64_t)file->offset + file->length > unpacked_most_bytes(lseek(from_fd, 0, SEEK_END));
	int result = file && !is_too_large ? reader->extract(reader, file, to.text) : MSPACK_ERR_DATAFORMAT;
	if (cabinet)
		reader->close(reader, cabinet);
	mspack_destroy_cab_decompressor(reader);
	if (is_too_large)
		return fail(err, "it unpacks to more than the limit, which is " UNPACKED_LIMIT_TEXT);
	if (result == MSPACK_ERR_WRITE)
		return fail_os(err, "unpacking it");
	return result == MSPACK_ERR_OK || fail(err, "it is not an intact cabinet");
}
