// Files that people may well bring, and that no importer reads. The error says what to do with them.
#include <regex.h>

#include "base/buffer.h"
#include "import/importer.h"

#define MAGIC(text) text, sizeof(text) - 1
#define UNPACK(tool) "it is compressed with " tool ": unpack it first"

static const struct kind {
	const char *magic;
	size_t size;
	const char *refusal;
} kinds[] = {
        {MAGIC("\x1f\x8b\x08"),
         "it is compressed with gzip, and is not Chrome's JSON or folded stacks: unpack it first, "
         "unless it is a profile of pprof's, which is not read"},
        {MAGIC("\x28\xb5\x2f\xfd"), UNPACK("zstd")},
        {MAGIC("\xfd\x37zXZ"), UNPACK("xz")},
        {MAGIC("BZh9"), UNPACK("bzip2")},
        {MAGIC("Nettrace"), "it is a .nettrace file: 'dotnet-trace convert --format chromium' makes one that opens"},
        {MAGIC("ElfFile\0"), "it is a Windows event log (.evtx), which is not supported"},
        {MAGIC("Microsoft C/C++ MSF"), "it is a PDB: open the trace, and give this to --symbols"},
        {MAGIC("\177ELF"), "it is a program: 'sudo wholetrace record -- PROGRAM' makes a trace of it"},
};

// These are known by a line near their start.
static const struct {
	const char *pattern, *refusal;
} texts[] = {
        {"^# captured on +:|^# (To display the perf.data header|Total Lost Samples)|"
         "^ *[^ #].* [0-9/]+ +(\\[[0-9]+] +)?[0-9]+\\.[0-9]+: +[^ ]",
         "it is text that perf printed: open the perf.data itself"},
        {"www\\.speedscope\\.app/file-format", "it is a file for speedscope, which is written but not read"},
};

enum {
	TEXT_TEST_BYTES = 1000
};

static const char *refusal_of_text(struct cursor head)
{
	SCOPED(buffer) struct buffer start = {0};
	buffer_add(&start, head.at, MIN(head.left, TEXT_TEST_BYTES));
	for (size_t i = 0; i < COUNT_OF(texts); i++) {
		regex_t regex;
		if (regcomp(&regex, texts[i].pattern, REG_EXTENDED | REG_NEWLINE | REG_NOSUB))
			continue;
		bool matches = !regexec(&regex, buffer_text(&start), 0, NULL, 0);
		regfree(&regex);
		if (matches)
			return texts[i].refusal;
	}
	return NULL;
}

static const char *refusal_of(struct cursor head)
{
	for (const struct kind *kind = kinds; kind < kinds + COUNT_OF(kinds); kind++)
		if (head.left >= kind->size && !memcmp(head.at, kind->magic, kind->size))
			return kind->refusal;
	return refusal_of_text(head);
}

static bool recognises(struct cursor head)
{
	return refusal_of(head);
}

static bool refuse(struct import *import, struct error *err)
{
	return fail(err, "%s", refusal_of(import->bytes));
}

const struct importer unread_importer = {"unread", recognises, refuse};
