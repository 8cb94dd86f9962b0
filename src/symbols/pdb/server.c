// Symbol servers and their caches. A cache is a symbol store that other tools can share: a file gets its place there,
// by renaming, only once it is whole and is known to be the PDB that was asked for. Downloads under way, and empty
// files that remember what a server lacks, are in a hidden folder of ours.
#include <ctype.h>
#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <lzma.h>
#include <stdio.h>
#include <sys/stat.h>
#include <time.h>

#include "base/buffer.h"
#include "base/file_replace.h"
#include "base/units.h"
#include "symbols/pdb/cabinet.h"
#include "symbols/pdb/fetch.h"
#include "symbols/pdb/search.h"

#define DOWNLOAD_MOST_BYTES (16ULL << 30)

enum {
	REMEMBERED_S = 24 * 60 * 60,
	PROGRESS_PERIOD_S = 3
};

struct scratch {
	char *path; // NULL once the file has been moved
	int fd;
};

static void scratch_cleanup(struct scratch *file)
{
	if (file->fd >= 0 && file->path)
		unlink(file->path);
	fd_cleanup(&file->fd);
	free(file->path);
}

static bool scratch_create(const char *folder, struct scratch *file, struct error *err)
{
	file->path = mem_printf("%s/partial-XXXXXX", folder);
	file->fd = mkostemp(file->path, O_CLOEXEC);
	return file->fd >= 0 || fail_os(err, "writing in %s", folder);
}

struct download {
	const struct pdb_search *search;
	const struct pdb_key *key;
	struct symbol_source *server;
	char *host, *own_folder;
	time_t next_notice;
};

static void download_cleanup(struct download *download)
{
	free(download->host);
	free(download->own_folder);
}

// Without a password or a path, which may hold a token.
static char *host_of(const char *url)
{
	const char *start = strchr(url, ':') + 1;
	start += strspn(start, "/");
	const char *end = start + strcspn(start, "/?#"), *user_end = memrchr(start, '@', end - start);
	start = user_end ? user_end + 1 : start;
	return mem_printf("%.*s", (int)(end - start), start);
}

static void add_step(struct buffer *url, const char *step)
{
	buffer_add_char(url, '/');
	for (const unsigned char *at = (const unsigned char *)step; *at; at++)
		buffer_printf(url, (*at < 0x80 && isalnum(*at)) || strchr("-._~", *at) ? "%c" : "%%%02X", *at);
}

static char *url_of(const struct download *download, const char *file_name)
{
	struct buffer url = {0};
	buffer_add_text(&url, download->server->location);
	add_step(&url, download->key->name);
	add_step(&url, download->key->id);
	add_step(&url, file_name);
	return buffer_text(&url);
}

static bool is_recent(int folder_fd, const char *path)
{
	struct stat status;
	return !fstatat(folder_fd, path, &status, AT_SYMLINK_NOFOLLOW) && time(NULL) - status.st_mtime < REMEMBERED_S;
}

// Makes the folder, and removes old misses and what interrupted downloads have left.
static bool prepare_own_folder(char *path, struct error *err)
{
	file_make_parents(path, 0777);
	if (mkdir(path, 0777) && errno != EEXIST)
		return fail_os(err, "making %s", path);
	SCOPED(fd) int fd = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	DIR *listing = fd >= 0 ? fdopendir(fd) : NULL;
	if (!listing)
		return fail_os(err, "opening %s", path);
	for (struct dirent *entry; (entry = readdir(listing));)
		if (!is_recent(fd, entry->d_name))
			unlinkat(fd, entry->d_name, 0);
	fd = -1;
	closedir(listing);
	return true;
}

static int enter_folder(int parent_fd, const char *name)
{
	if (parent_fd < 0 || (mkdirat(parent_fd, name, 0777) && errno != EEXIST))
		return -1;
	return openat(parent_fd, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

// The file gets the permissions of its folder, so that a cache can be shared.
static bool keep(const struct download *download, struct scratch *file, struct error *err)
{
	const struct pdb_key *key = download->key;
	SCOPED(fd) int cache_fd = open(download->server->cache, O_PATH | O_DIRECTORY | O_CLOEXEC);
	SCOPED(fd) int name_fd = enter_folder(cache_fd, key->name);
	SCOPED(fd) int id_fd = enter_folder(name_fd, key->id);
	struct stat folder;
	if (id_fd < 0 || fstat(id_fd, &folder) || fsync(file->fd) || renameat(AT_FDCWD, file->path, id_fd, key->name))
		return fail_os(err, "keeping %s in %s", key->name, download->server->cache);
	fchmod(file->fd, folder.st_mode & 0666);
	free(MOVE(file->path));
	return true;
}

static void on_progress(void *context, uint64_t done_bytes, uint64_t total_bytes)
{
	struct download *download = context;
	const struct names_search *options = download->search->options;
	const char *name = download->key->name;
	time_t now = time(NULL);
	if (now < download->next_notice)
		return;
	bool is_first = !EXCHANGE(download->next_notice, now + PROGRESS_PERIOD_S);
	if (is_first && total_bytes)
		pdb_notify(options, "downloading %s (%s) from %s", name, format_size(total_bytes).text, download->host);
	else if (is_first)
		pdb_notify(options, "downloading %s from %s", name, download->host);
	else if (total_bytes)
		pdb_notify(options, "downloading %s: %" PRIu64 "%%", name, done_bytes * 100 / total_bytes);
	else
		pdb_notify(options, "downloading %s: %s", name, format_size(done_bytes).text);
}

static enum fetch_result fetch_into(struct download *download, const char *file_name, struct scratch *file,
                                    struct error *err)
{
	if (!scratch_create(download->own_folder, file, err))
		return FETCH_UNREACHABLE;
	SCOPED(mem) char *url = url_of(download, file_name);
	return fetch(&(struct fetch){url, file->fd, DOWNLOAD_MOST_BYTES, on_progress, download}, err);
}

static enum fetch_result fetch_pdb(struct download *download, struct scratch *file, struct error *err)
{
	enum fetch_result result = fetch_into(download, download->key->name, file, err);
	if (result != FETCH_MISSING)
		return result;
	SCOPED(scratch) struct scratch packed = {.fd = -1};
	result = fetch_into(download, download->key->packed_name, &packed, err);
	return result == FETCH_DONE && !cabinet_unpack(packed.fd, file->fd, err) ? FETCH_FAILED : result;
}

static enum fetch_result ask(struct download *download, struct pdb **pdb_out, struct error *err)
{
	SCOPED(mem) char *url = url_of(download, download->key->name);
	SCOPED(mem)
	char *miss =
	        mem_printf("%s/missing-%016" PRIx64, download->own_folder, lzma_crc64((uint8_t *)url, strlen(url), 0));
	if (is_recent(AT_FDCWD, miss))
		return FETCH_MISSING;
	if (!prepare_own_folder(download->own_folder, err))
		return FETCH_UNREACHABLE;
	SCOPED(scratch) struct scratch file = {.fd = -1};
	enum fetch_result result = fetch_pdb(download, &file, err);
	if (result == FETCH_MISSING && !rename(file.path, miss))
		free(MOVE(file.path));
	if (result != FETCH_DONE)
		return result;
	SCOPED(pdb) struct pdb *pdb = NULL;
	if (!pdb_open(fcntl(file.fd, F_DUPFD_CLOEXEC, 0), &pdb, err) ||
	    !(pdb_matches(pdb, download->search->build_id) || fail(err, "it is from another build")))
		return FETCH_FAILED;
	if (!keep(download, &file, err))
		pdb_notify(download->search->options, "%s", err->text);
	*pdb_out = MOVE(pdb);
	return FETCH_DONE;
}

struct pdb *pdb_download(const struct pdb_search *search, const struct pdb_key *key, struct symbol_source *server)
{
	if (server->has_failed)
		return NULL;
	SCOPED(download) struct download download = {search, key, server, host_of(server->location)};
	struct pdb *pdb = NULL;
	struct error err;
	enum fetch_result result = FETCH_UNREACHABLE;
	if (server->cache) {
		download.own_folder = mem_printf("%s/.wholetrace", server->cache);
		result = ask(&download, &pdb, &err);
	} else {
		fail(&err, "it has no cache: write srv*FOLDER*URL");
	}
	if (result == FETCH_FAILED)
		pdb_notify(search->options, "%s from %s is not used: %s", key->name, download.host, err.text);
	if (result == FETCH_UNREACHABLE && !atomic_exchange(&server->has_failed, true))
		pdb_notify(search->options, "the symbol server %s is passed over: %s", download.host, err.text);
	return pdb;
}
