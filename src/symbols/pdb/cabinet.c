#include "symbols/pdb/cabinet.h"

#include <mspack.h>

#include "base/mem.h"

// libmspack opens files by name. The format itself limits a file to 2 GiB.
bool cabinet_unpack(int from_fd, int to_fd, struct error *err)
{
	SCOPED(mem) char *from = mem_printf("/proc/self/fd/%d", from_fd);
	SCOPED(mem) char *to = mem_printf("/proc/self/fd/%d", to_fd);
	struct mscab_decompressor *reader = mem_checked(mspack_create_cab_decompressor(NULL));
	struct mscabd_cabinet *cabinet = reader->open(reader, from);
	int result = cabinet && cabinet->files ? reader->extract(reader, cabinet->files, to) : MSPACK_ERR_DATAFORMAT;
	if (cabinet)
		reader->close(reader, cabinet);
	mspack_destroy_cab_decompressor(reader);
	if (result == MSPACK_ERR_WRITE)
		return fail_os(err, "unpacking it");
	return result == MSPACK_ERR_OK || fail(err, "it is not an intact cabinet");
}
