#include "import/etl/kernel/images.h"

#include <ctype.h>
#include <search.h>
#include <strings.h>

#include "base/search.h"
#include "import/enclosed.h"
#include "import/etl/kernel/paths.h"
#include "import/etl/kernel/tasks.h"

enum {
	LOAD,
	UNLOAD,
	RUNDOWN
};

enum {
	SYSTEM_PID = 4,
	PAGE_BYTES = 4096,
	RECENT_FRAMES = 1 << 16
};

struct extent {
	uint32_t process; // 0 for the kernel
	uint64_t start, size;
};

// A method that .NET compiled ahead of time is in an image, and is named by the same events as generated code.
struct method {
	struct extent extent;
	int64_t time_ns;
	uint32_t name;
};

struct binary {
	struct frame_set frames;
	VEC(struct method) methods; // from the image's start
	bool starts_threads;
};

struct image {
	struct extent extent;
	int64_t load_ns;
	uint32_t number;    // in `all`, from 1
	uint32_t path, pdb; // in `texts`
	uint32_t file;      // likewise: its path within its volume, size and checksum
	struct binary *binary;
};

struct etl_images {
	struct arena arena;
	struct strings texts;
	VEC(struct image *) all;
	VEC(struct change {
		int64_t time_ns;
		struct image *image;
		bool loads;
	}) changes;
	void *live; // a search tree of images, none of which overlaps another

	// A PDB is named in a record of its own, with the time and address of a record of its image.
	struct idmap image_by_record, pdb_by_record;
	VEC(struct method) methods;

	VEC(struct binary *) binaries;
	VEC(struct space {
		uint32_t view, kernel_changes;
		struct binary *generated;
	}) spaces; // by process
	size_t replayed;
	uint32_t view_count, kernel_changes;
	struct frame_set unknown_code;
	struct recent {
		uint64_t address;
		uint32_t view;
		struct etl_frame frame;
	} recent[RECENT_FRAMES];
};

// Extents that overlap are equal.
static int compare_extents(const void *left, const void *right)
{
	const struct extent *a = left, *b = right;
	if (a->process != b->process)
		return COMPARE(a->process, b->process);
	return a->start < b->start ? -(b->start - a->start >= a->size) : a->start - b->start >= b->size;
}

static struct image *find_live(struct etl_images *images, struct extent extent)
{
	struct image **found = tfind(&extent, &images->live, compare_extents);
	return found ? *found : NULL;
}

static void make_live(struct etl_images *images, struct image *image)
{
	for (struct image *old; (old = find_live(images, image->extent));)
		tdelete(old, &images->live, compare_extents);
	mem_checked(tsearch(image, &images->live, compare_extents));
}

static void leave_to_arena(void *image)
{
	(void)image;
}

static uint32_t add_text(struct etl_images *images, const struct buffer *text)
{
	return strings_intern(&images->texts, text->items, text->count);
}

static const char *last_name(const char *path)
{
	const char *name = path + strlen(path);
	while (name > path && name[-1] != '\\' && name[-1] != '/')
		name--;
	return name;
}

// The record of a load may lack this part of a path.
static size_t volume_length(const char *path)
{
	size_t length = strlen("\\Device\\");
	return !path || strncasecmp(path, "\\Device\\", length) != 0 ? 0 : length + strcspn(path + length, "\\");
}

static uint64_t record_key(const struct etl_record *record, uint64_t start)
{
	return idmap_hash((uint64_t)record->time_ns) ^ start;
}

static void note_image(struct reading *reading, struct image image)
{
	struct etl_images *images = reading->state;
	int64_t time_ns = reading->record->time_ns;
	struct image *known = find_live(images, image.extent);
	if (!known || known->extent.start != image.extent.start || known->extent.size != image.extent.size ||
	    (reading->variant == LOAD && known->file != image.file)) {
		// One that is only seen to be there was there from the start, unless another had its place.
		image.load_ns = reading->variant == LOAD || known ? time_ns : BACKLOG_ALREADY;
		image.number = images->all.count + 1;
		known = memcpy(arena_alloc(&images->arena, sizeof(image)), &image, sizeof(image));
		vec_push(&images->all, known);
		make_live(images, known);
		if (image.load_ns != BACKLOG_ALREADY)
			vec_push(&images->changes, (struct change){time_ns, known, true});
	}
	if (reading->variant == UNLOAD) {
		tdelete(known, &images->live, compare_extents);
		vec_push(&images->changes, (struct change){time_ns, known, false});
	}
	if (volume_length(strings_get(&images->texts, image.path).text))
		known->path = image.path;
	*idmap_slot(&images->image_by_record, record_key(reading->record, image.extent.start)) = known->number;
}

static bool read_image(struct reading *reading)
{
	struct etl_images *images = reading->state;
	const struct etl_record *record = reading->record;
	struct cursor *in = &reading->in;
	uint64_t start = take_pointer(reading), size = record->version ? take_pointer(reading) : cursor_u32(in);
	int32_t pid = record->version ? take_id(reading) : record->pid;
	uint32_t checksum = record->version >= 2 ? cursor_u32(in) : 0;
	cursor_take(in, record->version >= 2 ? 24 + record->pointer_size : 0);
	take_wide(reading);
	if (in->failed || !start || start % PAGE_BYTES || !size || size > UINT32_MAX || pid < 0)
		return false;
	bool is_kernel =
	        !pid || (int64_t)start < 0 || (pid == SYSTEM_PID && is_kernel_address(start, record->pointer_size));
	struct image image = {{is_kernel ? 0 : cast_process(&reading->etl->cast, pid), start, size},
	                      .path = add_text(images, reading->text)};
	size_t skipped = volume_length(reading->text->items);
	buffer_add(reading->text, &(uint32_t[]){size, checksum}, 2 * sizeof(uint32_t));
	image.file = strings_intern(&images->texts, reading->text->items + skipped, reading->text->count - skipped);
	note_image(reading, image);
	return true;
}

// Its build id is the folder that a symbol server has it in.
static bool read_pdb(struct reading *reading)
{
	struct etl_images *images = reading->state;
	uint64_t start = take_pointer(reading);
	take_id(reading);
	char guid[ETL_GUID_TEXT_SIZE];
	etl_guid_format(etl_guid_read(&reading->in), guid);
	uint32_t age = cursor_u32(&reading->in);
	const char *name = last_name(cursor_string(&reading->in));
	if (reading->in.failed)
		return false;
	reading->text->count = 0;
	buffer_printf(reading->text, "%s/", name);
	for (const char *digit = guid; *digit; digit++)
		if (*digit != '-')
			buffer_add_char(reading->text, (char)toupper(*digit));
	buffer_printf(reading->text, "%X", age);
	*idmap_slot(&images->pdb_by_record, record_key(reading->record, start)) = add_text(images, reading->text);
	return true;
}

void etl_name_code(struct etl *etl, int64_t time_ns, int32_t pid, uint64_t address, uint64_t size, const char *name)
{
	struct extent extent = {etl_find_process_at(etl, pid, time_ns), address, size};
	if (extent.process && size)
		vec_push(&etl->images->methods,
		         (struct method){extent, time_ns, trace_writer_string(etl->import->writer, name)});
}

static void find_pdbs(struct etl_images *images)
{
	for (size_t i = 0; i < images->pdb_by_record.capacity; i++) {
		struct idmap_entry entry = images->pdb_by_record.entries[i];
		uint32_t number = entry.id ? idmap_get(&images->image_by_record, entry.key) : 0;
		if (number)
			images->all.items[number - 1]->pdb = entry.id;
	}
}

// What the records of an image lack, those of its file in another process may have.
static void share_descriptions(struct etl_images *images)
{
	SCOPED(mem) struct {
		uint32_t pdb, path;
	} *files = mem_zarray(images->texts.all.count + 1, sizeof(*files));
	VEC_FOR(each, &images->all) {
		const struct image *image = *each;
		if (image->pdb)
			files[image->file].pdb = image->pdb;
		if (volume_length(strings_get(&images->texts, image->path).text))
			files[image->file].path = image->path;
	}
	VEC_FOR(each, &images->all) {
		struct image *image = *each;
		if (!image->pdb)
			image->pdb = files[image->file].pdb;
		if (files[image->file].path && !volume_length(strings_get(&images->texts, image->path).text))
			image->path = files[image->file].path;
	}
}

static struct binary *add_binary(struct etl_images *images, struct frame_set frames)
{
	struct binary *binary = arena_alloc(&images->arena, sizeof(*binary));
	*binary = (struct binary){frames, .starts_threads = !strcasecmp(frames.name, "ntdll.dll")};
	vec_push(&images->binaries, binary);
	return binary;
}

// Paths that differ only in case are one file, which keeps its first spelling.
static void find_binaries(struct etl *etl, struct etl_images *images)
{
	SCOPED(strings) struct strings keys = {0};
	SCOPED(buffer) struct buffer key = {0};
	VEC_FOR(each, &images->all) {
		struct image *image = *each;
		const char *path = etl_path_with_drive(etl, strings_get(&images->texts, image->path).text);
		key.count = 0;
		for (const char *letter = path; *letter; letter++)
			buffer_add_char(&key, (char)tolower((unsigned char)*letter));
		buffer_add(&key, &(uint32_t[]){image->pdb, image->extent.size, !image->extent.process},
		           3 * sizeof(uint32_t));
		uint32_t number = strings_intern(&keys, key.items, key.count);
		if (number > images->binaries.count) {
			path = arena_text(&images->arena, path, strlen(path));
			add_binary(images,
			           (struct frame_set){image->extent.process ? CODE_ELF : CODE_KERNEL, last_name(path),
			                              path, strings_get(&images->texts, image->pdb).text});
		}
		image->binary = images->binaries.items[number - 1];
	}
}

static void add_mapping(struct etl *etl, int64_t time_ns, const struct image *image, bool loads)
{
	BACKLOG_ADD(&etl->backlog, mapping, .time_ns = time_ns, .process = image->extent.process,
	            .binary = loads ? stack_tree_binary(&etl->import->tree, &image->binary->frames) : 0,
	            .address = image->extent.start, .size = image->extent.size);
}

static struct space *space_of(struct etl_images *images, uint32_t process)
{
	vec_extend_to(&images->spaces, (size_t)process + 1);
	return &images->spaces.items[process];
}

// While `live` holds the last image at each address.
static void place_method(struct etl *etl, struct method method)
{
	struct etl_images *images = etl->images;
	struct image *image = find_live(images, (struct extent){method.extent.process, method.extent.start, 1});
	if (image) {
		vec_push(&image->binary->methods,
		         (struct method){{0, method.extent.start - image->extent.start, method.extent.size},
		                         .name = method.name});
	}
	struct space *space = space_of(images, method.extent.process);
	if (!space->generated)
		space->generated = add_binary(images, (struct frame_set){CODE_JIT, "[jit]"});
	BACKLOG_ADD(&etl->backlog, jit_code, .time_ns = method.time_ns,
	            .binary = stack_tree_binary(&etl->import->tree, &space->generated->frames),
	            .address = method.extent.start, .size = method.extent.size, .function = method.name);
}

static void finish(struct etl *etl, void *state)
{
	struct etl_images *images = state;
	find_pdbs(images);
	share_descriptions(images);
	find_binaries(etl, images);
	tdestroy(MOVE(images->live), leave_to_arena);
	for (size_t i = 0; images->methods.count && i < images->all.count; i++)
		make_live(images, images->all.items[i]);
	VEC_FOR(method, &images->methods)
		place_method(etl, *method);
	tdestroy(MOVE(images->live), leave_to_arena);
	VEC_FOR(image, &images->all) {
		if ((*image)->load_ns == BACKLOG_ALREADY && !find_live(images, (*image)->extent)) {
			make_live(images, *image);
			add_mapping(etl, BACKLOG_ALREADY, *image, true);
		}
	}
	VEC_FOR(change, &images->changes)
		if (change->loads || change->image->extent.process)
			add_mapping(etl, change->time_ns, change->image, change->loads);
}

uint32_t etl_images_view(struct etl *etl, uint32_t process, int64_t time_ns)
{
	struct etl_images *images = etl->images;
	while (images->replayed < images->changes.count && images->changes.items[images->replayed].time_ns <= time_ns) {
		const struct change *change = &images->changes.items[images->replayed++];
		if (change->loads)
			make_live(images, change->image);
		else if (find_live(images, change->image->extent) == change->image)
			tdelete(change->image, &images->live, compare_extents);
		space_of(images, change->image->extent.process)->view = 0;
		images->kernel_changes += !change->image->extent.process;
	}
	struct space *space = space_of(images, process);
	if (EXCHANGE(space->kernel_changes, images->kernel_changes) != images->kernel_changes || !space->view)
		space->view = ++images->view_count;
	return space->view;
}

static struct etl_frame find_frame(struct etl *etl, uint32_t process, uint64_t address)
{
	struct etl_images *images = etl->images;
	struct stack_tree *tree = &etl->import->tree;
	const struct image *image =
	        (int64_t)address < 0 ? NULL : find_live(images, (struct extent){process, address, 1});
	image = image ? image : find_live(images, (struct extent){0, address, 1});
	if (image)
		return (struct etl_frame){stack_tree_frame(tree, &image->binary->frames, address - image->extent.start),
		                          !image->extent.process, image->binary->starts_threads};
	struct binary *generated = (int64_t)address < 0 ? NULL : space_of(images, process)->generated;
	return (struct etl_frame){
	        stack_tree_frame(tree, generated ? &generated->frames : &images->unknown_code, address)};
}

struct etl_frame etl_images_frame(struct etl *etl, uint32_t process, uint32_t view, uint64_t address)
{
	struct recent *recent = &etl->images->recent[idmap_hash(address ^ (uint64_t)view << 32) % RECENT_FRAMES];
	if (recent->address != address || recent->view != view)
		*recent = (struct recent){address, view, find_frame(etl, process, address)};
	return recent->frame;
}

static int compare_methods(const void *left, const void *right)
{
	const struct method *a = left, *b = right;
	return COMPARE(a->extent.start, b->extent.start);
}

static void name_methods(struct trace_writer *writer, struct binary *binary)
{
	vec_sort(&binary->methods, compare_methods);
	VEC_FOR(address, &binary->frames.addresses) {
		const struct method *methods = binary->methods.items;
		size_t count = COUNT_BEFORE(binary->methods.count, i, methods[i].extent.start <= *address);
		if (count && *address - methods[count - 1].extent.start < methods[count - 1].extent.size)
			TRACE_ADD(writer, symbol, .frame = idmap_get(&binary->frames.ids, *address),
			          .function = methods[count - 1].name);
	}
}

void etl_images_name_frames(struct etl *etl)
{
	VEC_FOR(binary, &etl->images->binaries) {
		const struct frame_set *frames = &(*binary)->frames;
		if (!frames->addresses.count || frames->kind == CODE_JIT)
			continue;
		enum name_detail detail = enclosed_name_frames(etl->import, frames);
		if (detail < DETAIL_LINES)
			name_methods(etl->import->writer, *binary);
		TRACE_ADD(etl->import->writer, naming, .binary = frames->binary, .detail = detail);
	}
}

static void cleanup(void *state)
{
	struct etl_images *images = state;
	tdestroy(images->live, leave_to_arena);
	VEC_FOR(binary, &images->binaries) {
		frame_set_cleanup(&(*binary)->frames);
		vec_free(&(*binary)->methods);
	}
	frame_set_cleanup(&images->unknown_code);
	vec_free(&images->binaries);
	vec_free(&images->spaces);
	vec_free(&images->methods);
	vec_free(&images->changes);
	vec_free(&images->all);
	idmap_cleanup(&images->image_by_record);
	idmap_cleanup(&images->pdb_by_record);
	strings_cleanup(&images->texts);
	arena_cleanup(&images->arena);
}

static const struct etl_handler handlers[] = {
        {GROUP_PROCESS, 10, 0, "Image/Load", read_image, LOAD},
        {GROUP_IMAGE, 10, 0, "Image/Load", read_image, LOAD},
        {GROUP_IMAGE, 2, 0, "Image/Unload", read_image, UNLOAD},
        {GROUP_IMAGE, 3, 0, "Image/DCStart", read_image, RUNDOWN},
        {GROUP_IMAGE, 4, 0, "Image/DCStop", read_image, RUNDOWN},
        {GROUP_IMAGE, 33, 0, "Image/KernelBase", .is_also_event = true},
        {GROUP_IMAGE, 34, 0, "Image/HypercallPage", .is_also_event = true},
        {GROUP_IMAGE_ID, 0, 0, "ImageID"},
        {GROUP_IMAGE_ID, 32, 0, "ImageID/None"},
        {GROUP_IMAGE_ID, 36, 0, "ImageID/DbgID_RSDS", read_pdb},
        {GROUP_IMAGE_ID, 37, 0, "ImageID/DbgID_ILRSDS"},
        {GROUP_IMAGE_ID, 38, 0, "ImageID/DbgPPDB"},
        {GROUP_IMAGE_ID, 40, 0, "ImageID/DbgDeterm"},
        {GROUP_IMAGE_ID, 64, 0, "ImageID/FileVersion"},
};

const struct etl_subject etl_images_subject = {handlers, COUNT_OF(handlers), sizeof(struct etl_images), finish,
                                               cleanup};
