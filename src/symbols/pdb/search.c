#include "symbols/pdb/search.h"

#include <ctype.h>
#include <dirent.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/mman.h>

#include "base/file.h"
#include "symbols/pdb/cabinet.h"
#include "symbols/symbol_index.h"

enum {
	LEAST_ID_DIGITS = 33
};

struct finder {
	const struct pdb_search *search;
	struct pdb_key key;
	struct error refusal; // the first, which is told if nothing is found
};

void pdb_notify(const struct names_search *options, const char *format, ...)
{
	char sentence[2048];
	va_list arguments;
	va_start(arguments, format);
	vsnprintf(sentence, sizeof(sentence), format, arguments);
	va_end(arguments);
	if (options->on_notice)
		options->on_notice(sentence);
}

// The name must be one that Windows could give a file, and can be neither hidden nor more than one step of a path.
static bool parse_key(const char *build_id, struct pdb_key *key)
{
	const char *id = strrchr(build_id, '/') + 1;
	size_t length = id - 1 - build_id, digits = strspn(id, "0123456789abcdefABCDEF");
	if (!length || length >= sizeof(key->name) || *build_id == '.' || id[digits] || digits < LEAST_ID_DIGITS ||
	    digits >= sizeof(key->id))
		return false;
	for (size_t i = 0; i < length; i++)
		if (iscntrl((unsigned char)build_id[i]) || strchr("/\\:*?\"<>|%", build_id[i]))
			return false;
	*key = (struct pdb_key){0};
	memcpy(key->name, build_id, length);
	memcpy(key->packed_name, build_id, length);
	key->packed_name[length - 1] = '_';
	for (size_t i = 0; i < digits; i++)
		key->id[i] = toupper(id[i]);
	return true;
}

static bool open_file(const char *path, struct pdb **pdb_out, struct error *err)
{
	SCOPED(fd) int fd = file_open_regular(AT_FDCWD, path);
	if (fd < 0 || path[strlen(path) - 1] != '_')
		return pdb_open(MOVE_FD(fd), pdb_out, err);
	SCOPED(fd) int unpacked = memfd_create("pdb", MFD_CLOEXEC);
	return cabinet_unpack(fd, unpacked, err) && pdb_open(MOVE_FD(unpacked), pdb_out, err);
}

// It is worth a word if a file with the right name is not the right file.
static bool try_file(struct finder *finder, const char *path, bool is_expected)
{
	const struct pdb_search *search = finder->search;
	SCOPED(pdb) struct pdb *pdb = NULL;
	struct error err;
	if (open_file(path, &pdb, &err) &&
	    (pdb_matches(pdb, search->build_id) || fail(&err, "it is from another build than %s", finder->key.id)))
		return search->on_match(search->context, pdb, path);
	if (is_expected && !*finder->refusal.text)
		fail(&finder->refusal, "%s is not used: %s", path, err.text);
	return false;
}

static bool has_name(const struct finder *finder, const char *path)
{
	return !strcasecmp(basename(path), finder->key.name) || !strcasecmp(basename(path), finder->key.packed_name);
}

static bool try_index(struct finder *finder)
{
	VEC_FOR(file, &finder->search->options->index->pdbs) {
		bool is_expected = has_name(finder, file->path);
		if ((is_expected || file->is_named_by_user) && try_file(finder, file->path, is_expected))
			return true;
	}
	return false;
}

// Follows `steps`, which end with NULL, in any letter case.
static bool try_below(struct finder *finder, const char *folder, const char *const *steps)
{
	if (!*steps)
		return try_file(finder, folder, true);
	DIR *listing = opendir(folder);
	bool found = false;
	for (struct dirent *entry; listing && !found && (entry = readdir(listing));) {
		if (strcasecmp(entry->d_name, *steps) != 0 || (!steps[1] && entry->d_type == DT_DIR))
			continue;
		SCOPED(mem) char *path = mem_printf("%s/%s", folder, entry->d_name);
		found = try_below(finder, path, steps + 1);
	}
	if (listing)
		closedir(listing);
	return found;
}

static bool try_folder(struct finder *finder, const char *folder)
{
	const struct pdb_key *key = &finder->key;
	char tier[3] = {key->name[0], key->name[1]};
	const char *const layouts[][5] = {
	        {key->name, key->id, key->name},
	        {key->name, key->id, key->packed_name},
	        {key->name},
	        {tier, key->name, key->id, key->name},
	        {tier, key->name, key->id, key->packed_name},
	        {"dll", key->name},
	        {"exe", key->name},
	        {"sys", key->name},
	};
	for (size_t i = 0; i < COUNT_OF(layouts); i++)
		if (try_below(finder, folder, layouts[i]))
			return true;
	return false;
}

static bool try_server(const struct finder *finder, struct symbol_source *server)
{
	const struct pdb_search *search = finder->search;
	SCOPED(pdb) struct pdb *pdb = search->options->offline ? NULL : pdb_download(search, &finder->key, server);
	return pdb && search->on_match(search->context, pdb, finder->key.name);
}

// No server is asked for what is at hand anywhere.
void pdb_search_run(const struct pdb_search *search)
{
	struct finder finder = {search};
	if (!parse_key(search->build_id, &finder.key) || try_index(&finder))
		return;
	VEC_FOR(source, &search->path->sources)
		if (!source->is_server && try_folder(&finder, source->location))
			return;
	VEC_FOR(source, &search->path->sources)
		if (source->is_server && try_server(&finder, source))
			return;
	if (*finder.refusal.text)
		pdb_notify(search->options, "%s", finder.refusal.text);
}
