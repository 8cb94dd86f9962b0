#include "import/etl/kernel/paths.h"

#include <strings.h>

enum {
	MOST_VOLUMES = 256,
	LONGEST_KEY = 1024 // of a parent; it is copied for each name below it
};

struct etl_paths {
	struct strings names;
	VEC(struct path {
		uint32_t name, parent;
		uint32_t string; // in the trace, once it is needed
	}) paths;                // ticket 1 is the first
	struct idmap by_object, by_parent_and_name;
	VEC(struct volume { uint32_t device, drive; }) volumes;
	struct buffer text;
};

static uint32_t add_name(struct etl_paths *paths, const char *name)
{
	return strings_intern(&paths->names, name, strlen(name));
}

static uint32_t add_path(struct etl_paths *paths, struct path path)
{
	vec_push(&paths->paths, path);
	return paths->paths.count;
}

uint32_t etl_path_of(struct etl *etl, uint64_t object)
{
	if (!object)
		return 0;
	uint32_t *ticket = idmap_slot(&etl->paths->by_object, object);
	return *ticket ? *ticket : (*ticket = add_path(etl->paths, (struct path){0}));
}

bool etl_path_is_known(const struct etl *etl, uint32_t ticket)
{
	return ticket && etl->paths->paths.items[ticket - 1].name;
}

uint32_t etl_path_below(struct etl *etl, uint32_t parent, const char *name)
{
	if (!*name)
		return parent;
	struct path path = {add_name(etl->paths, name), parent};
	uint32_t *ticket = idmap_slot(&etl->paths->by_parent_and_name, idmap_pair(parent, path.name));
	return *ticket ? *ticket : (*ticket = add_path(etl->paths, path));
}

void etl_path_name(struct etl *etl, uint64_t object, const char *name, enum etl_naming naming)
{
	struct etl_paths *paths = etl->paths;
	uint32_t ticket = etl_path_of(etl, object), id = *name ? add_name(paths, name) : 0;
	if (ticket && !paths->paths.items[ticket - 1].name)
		paths->paths.items[ticket - 1].name = id;
	if (naming == NAMING_ENDS)
		idmap_remove(&paths->by_object, object);
	else if (ticket && paths->paths.items[ticket - 1].name != id)
		*idmap_slot(&paths->by_object, object) = add_path(paths, (struct path){id});
}

const char *etl_path_with_drive(struct etl *etl, const char *path)
{
	struct etl_paths *paths = etl->paths;
	VEC_FOR(volume, &paths->volumes) {
		struct string device = strings_known(&paths->names, volume->device);
		// HarddiskVolume1 is not the start of HarddiskVolume10.
		if (strncasecmp(path, device.text, device.length) != 0 ||
		    (device.text[device.length - 1] != '\\' && !strchr("\\", path[device.length])))
			continue;
		paths->text.count = 0;
		buffer_add_text(&paths->text, strings_known(&paths->names, volume->drive).text);
		buffer_add_text(&paths->text, path + device.length);
		return buffer_text(&paths->text);
	}
	return path;
}

static bool read_name(struct reading *reading)
{
	uint64_t object = take_pointer(reading);
	if (!reading->in.failed)
		etl_path_name(reading->etl, object, take_wide(reading), reading->variant);
	return !reading->in.failed;
}

static bool read_volume(struct reading *reading)
{
	struct etl_paths *paths = reading->state;
	if (*take_wide(reading) != '\\' || paths->volumes.count == MOST_VOLUMES)
		return false;
	uint32_t device = add_name(paths, reading->text->items);
	if (*take_wide(reading)) // without a drive, the device is all that tells its paths from another volume's
		vec_push(&paths->volumes, (struct volume){device, add_name(paths, reading->text->items)});
	return true;
}

static void exchange(struct etl *etl, uint32_t *field)
{
	struct etl_paths *paths = etl->paths;
	struct path *path = *field ? &paths->paths.items[*field - 1] : NULL;
	if (path && path->name && !path->string) {
		const char *name = strings_get(&paths->names, path->name).text;
		uint32_t above = path->parent ? paths->paths.items[path->parent - 1].name : 0;
		SCOPED(mem)
		char *whole = path->parent ? mem_printf("%.*s\\%s", LONGEST_KEY,
		                                        above ? strings_get(&paths->names, above).text : "?", name)
		                           : NULL;
		path->string = trace_writer_string(etl->import->writer, whole ? whole : etl_path_with_drive(etl, name));
	}
	*field = path ? path->string : 0;
}

static void finish(struct etl *etl, void *state)
{
	(void)state;
	BACKLOG_FOR(row, &etl->backlog, disk_io)
		exchange(etl, &row->path);
	BACKLOG_FOR(row, &etl->backlog, fault)
		exchange(etl, &row->path);
	BACKLOG_FOR(row, &etl->backlog, file_operation) {
		exchange(etl, &row->path);
		exchange(etl, &row->target);
	}
}

static void cleanup(void *state)
{
	struct etl_paths *paths = state;
	strings_cleanup(&paths->names);
	vec_free(&paths->paths);
	idmap_cleanup(&paths->by_object);
	idmap_cleanup(&paths->by_parent_and_name);
	vec_free(&paths->volumes);
	buffer_cleanup(&paths->text);
}

static const struct etl_handler handlers[] = {
        {GROUP_FILE, 0, 0, "FileIO/Name", read_name, NAMING_LIVES},
        {GROUP_FILE, 32, 0, "FileIO/FileCreate", read_name, NAMING_LIVES},
        {GROUP_FILE, 35, 0, "FileIO/FileDelete", read_name, NAMING_ENDS},
        {GROUP_FILE, 36, 0, "FileIO/FileRundown", read_name, NAMING_LIVES},
        {GROUP_SYSTEM_INFO, 35, 0, "SysConfig/VolumeMapping", read_volume},
};

const struct etl_subject etl_paths_subject = {handlers, COUNT_OF(handlers), sizeof(struct etl_paths), finish, cleanup};
