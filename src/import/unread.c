// Files that people may well bring, and that no importer reads. The error says what to do with them.
#include "import/importer.h"

#define MAGIC(text) text, sizeof(text) - 1
#define UNPACK(tool) "it is compressed with " tool ": unpack it first"

static const struct kind {
	const char *magic;
	size_t size;
	const char *refusal;
} kinds[] = {
        {MAGIC("\x1f\x8b\x08"),
         "it is compressed with gzip, and is not Chrome's JSON or folded stacks: unpack it first"},
        {MAGIC("\x28\xb5\x2f\xfd"), UNPACK("zstd")},
        {MAGIC("\xfd\x37zXZ"), UNPACK("xz")},
        {MAGIC("BZh9"), UNPACK("bzip2")},
        {MAGIC("Nettrace"), "it is a .nettrace file: 'dotnet-trace convert --format chromium' makes one that opens"},
        {MAGIC("ElfFile\0"), "it is a Windows event log (.evtx), which is not supported"},
        {MAGIC("Microsoft C/C++ MSF"), "it is a PDB: open the trace, and give this to --symbols"},
};

static const struct kind *kind_of(struct cursor head)
{
	for (const struct kind *kind = kinds; kind < kinds + COUNT_OF(kinds); kind++)
		if (head.left >= kind->size && !memcmp(head.at, kind->magic, kind->size))
			return kind;
	return NULL;
}

static bool recognises(struct cursor head)
{
	return kind_of(head);
}

static bool refuse(struct import *import, struct error *err)
{
	return fail(err, "%s", kind_of(import->bytes)->refusal);
}

const struct importer unread_importer = {"unread", recognises, refuse};
