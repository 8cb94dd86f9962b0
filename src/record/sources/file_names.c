// Keeps the names that probes send, in two generations. When the young one is full or has aged, the old one is dropped,
// and the probes are made to send again those that they still use.
#include "record/sources/file_names.h"

#include <linux/magic.h>
#include <sys/stat.h>

#include "base/units.h"
#include "record/probe/records/file_names.h"
#include "record/session.h"

// Otherwise a trickle of new names would raise the recorder's memory for hours.
#define GENERATION_NS (60 * NS_PER_S)

enum {
	LEAST_GENERATION_BYTES = 128 << 10,
	MOST_GENERATION_BYTES = 8 << 20
};

struct generation {
	struct idmap by_key; // an index into `names`, plus 1
	VEC(struct file_name {
		uint32_t offset; // in `text`
		uint32_t string; // the trace's id, or 0 until it is needed
	}) names;
	struct buffer text;
};

struct file_names {
	struct generation young, old;
	struct sent_names *sent;
	int64_t aged_ns;
};

static void generation_cleanup(struct generation *generation)
{
	idmap_cleanup(&generation->by_key);
	vec_free(&generation->names);
	buffer_cleanup(&generation->text);
	*generation = (struct generation){0};
}

static void spell_folderless(struct buffer *out, const struct file_name_record *record, const char *file_system)
{
	const char *name = record->path + 1;
	int length = MAX((int)record->head.detail - 1, 0);
	if (record->magic == PIPEFS_MAGIC || record->magic == SOCKFS_MAGIC)
		buffer_printf(out, "%s:[%llu]", record->magic == PIPEFS_MAGIC ? "pipe" : "socket", record->inode);
	else if (!length || *name == '/')
		buffer_printf(out, "%s:[%llu]", file_system, record->inode);
	else
		buffer_printf(out, "%s%.*s", record->magic == ANON_INODE_FS_MAGIC ? "anon_inode:" : "", length, name);
}

static void spell(struct buffer *out, const struct file_name_record *record)
{
	char file_system[sizeof(record->file_system) + 1] = {0};
	memcpy(file_system, record->file_system, sizeof(record->file_system));
	if (record->root == ROOT_NONE) {
		spell_folderless(out, record, file_system);
		return;
	}
	if (record->root == ROOT_OF_FILE_SYSTEM)
		buffer_printf(out, "%s:", file_system);
	if (record->root == ROOT_NOT_REACHED)
		buffer_add_text(out, "...");
	buffer_add(out, record->path, record->head.detail);
	if (!record->head.detail)
		buffer_add_char(out, '/');
	if (record->is_deleted)
		buffer_add_text(out, " (deleted)");
}

static void on_name(struct session *session, const struct ring_entry *entry)
{
	const struct file_name_record *record = (const void *)entry->record;
	struct file_names *names = session->states[SOURCE_file_names];
	struct generation *young = &names->young;
	if (!record->key)
		return;
	vec_push(&young->names, (struct file_name){.offset = (uint32_t)young->text.count});
	*idmap_slot(&young->by_key, record->key) = (uint32_t)young->names.count;
	spell(&young->text, record);
	buffer_add_char(&young->text, '\0');
}

static struct file_name *find(struct session *session, uint64_t key, const char **text_out)
{
	struct file_names *names = session->states[SOURCE_file_names];
	struct generation *generation = &names->young;
	uint32_t number = idmap_get(&generation->by_key, key);
	if (!number) {
		generation = &names->old;
		number = idmap_get(&generation->by_key, key);
	}
	struct file_name *name = number ? &generation->names.items[number - 1] : NULL;
	*text_out = name ? generation->text.items + name->offset : NULL;
	return name;
}

const char *file_names_text(struct session *session, uint64_t key)
{
	const char *text;
	find(session, key, &text);
	return text;
}

uint32_t file_names_string(struct session *session, uint64_t key)
{
	const char *text;
	struct file_name *name = find(session, key, &text);
	if (name && !name->string)
		name->string = trace_writer_string(session->writer, text);
	return name ? name->string : 0;
}

static bool configure(struct session *session, struct probe_config *config, struct error *err)
{
	(void)session, (void)err;
	struct stat status;
	config->mount_namespace = stat("/proc/self/ns/mnt", &status) ? 0 : status.st_ino;
	return true;
}

static bool prepare(struct session *session, struct error *err)
{
	struct file_names *names = session->states[SOURCE_file_names] = mem_zalloc(sizeof(*names));
	names->sent = probes_map_array(session->probes, "file_names_sent");
	return names->sent || fail_os(err, "mapping the table of file names");
}

// Only between readings of the rings, so that the records which were written before it still find their names.
static void age(struct session *session)
{
	enum {
		BYTES_PER_NAME = sizeof(struct file_name) + 4 * sizeof(struct idmap_entry)
	};
	struct file_names *names = session->states[SOURCE_file_names];
	// A call on a named pipe holds its key for as long as it blocks.
	bool has_aged = session->now_ns - names->aged_ns >= GENERATION_NS && !session->states[SOURCE_ipc];
	if (names->young.text.count + names->young.names.count * BYTES_PER_NAME <
	    (has_aged ? LEAST_GENERATION_BYTES : MOST_GENERATION_BYTES))
		return;
	names->aged_ns = session->now_ns;
	generation_cleanup(&names->old);
	names->old = names->young;
	names->young = (struct generation){0};
	memset(names->sent, 0, SENT_NAME_SETS * sizeof(*names->sent));
}

static void forget(struct session *session)
{
	struct file_names *names = session->states[SOURCE_file_names];
	VEC_FOR(name, &names->young.names)
		name->string = 0;
	VEC_FOR(name, &names->old.names)
		name->string = 0;
}

static void free_names(void *state)
{
	struct file_names *names = state;
	generation_cleanup(&names->young);
	generation_cleanup(&names->old);
	free(names);
}

const struct source file_names_source = {
        .name = "file-names",
        .handlers = {[RECORD_FILE_NAME] = on_name},
        .configure = configure,
        .prepare = prepare,
        .poll = age,
        .forget = forget,
        .free = free_names,
};
