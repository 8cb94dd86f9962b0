#include "import/etl/kernel/kernel.h"

#include <inttypes.h>

#include "import/etl/kernel/subject.h"

// They finish in this order. Those that add events come before the paths and stacks of events are filled in.
// clang-format off
#define SUBJECTS(S) \
	S(scheduler) S(samples) S(disks) S(files) S(registry) S(memory) S(heaps) S(network) \
	S(machine) S(paths) S(images) S(stacks) S(tasks)
// clang-format on

#define DECLARE_SUBJECT(name) extern const struct etl_subject etl_##name##_subject;
SUBJECTS(DECLARE_SUBJECT)

#define NUMBER_SUBJECT(name) SUBJECT_##name,
enum {
	SUBJECTS(NUMBER_SUBJECT) SUBJECT_COUNT
};

#define LIST_SUBJECT(name) &etl_##name##_subject,
static const struct etl_subject *const subjects[] = {SUBJECTS(LIST_SUBJECT)};

// A program that writes a trace anew gives the kernel's records these in place of groups.
static const struct guid_group {
	struct etl_guid guid;
	uint8_t group;
} classes[] = {
        {ETL_GUID(0xb3e675d7, 0x2554, 0x4f18, 0x830b, 0x2762732560de), GROUP_IMAGE_ID},
        {ETL_GUID(0x9b79ee91, 0xb5fd, 0x41c0, 0xa243, 0x4248e266e9d0), GROUP_SYSTEM_INFO},
        {ETL_GUID(0x68fdd900, 0x4a3e, 0x11d1, 0x84f4, 0x0000f80464e3), GROUP_HEADER},
        {ETL_GUID(0x3d6fa8d4, 0xfe05, 0x11d0, 0x9dda, 0x00c04fd7ba7c), GROUP_DISK},
        {ETL_GUID(0x3d6fa8d3, 0xfe05, 0x11d0, 0x9dda, 0x00c04fd7ba7c), GROUP_MEMORY},
        {ETL_GUID(0x3d6fa8d0, 0xfe05, 0x11d0, 0x9dda, 0x00c04fd7ba7c), GROUP_PROCESS},
        {ETL_GUID(0x90cbdc39, 0x4a3e, 0x11d1, 0x84f4, 0x0000f80464e3), GROUP_FILE},
        {ETL_GUID(0x3d6fa8d1, 0xfe05, 0x11d0, 0x9dda, 0x00c04fd7ba7c), GROUP_THREAD},
        {ETL_GUID(0x9a280ac0, 0xc8e0, 0x11d1, 0x84e2, 0x00c04fb998a2), GROUP_TCP},
        {ETL_GUID(0xbf3a50c5, 0xa9c9, 0x4988, 0xa005, 0x2df0b7c80f80), GROUP_UDP},
        {ETL_GUID(0xae53722e, 0xc863, 0x11d2, 0x8659, 0x00c04fa321a1), GROUP_REGISTRY},
        {ETL_GUID(0x01853a65, 0x418f, 0x4f36, 0xaefc, 0xdc0f1d2fd235), GROUP_CONFIG},
        {ETL_GUID(0xce1dbfb4, 0x137e, 0x4da6, 0x87b0, 0x3f59aa102cbc), GROUP_PERFINFO},
        {ETL_GUID(0x222962ab, 0x6180, 0x4b88, 0xa825, 0x346b75f2a24a), GROUP_HEAP},
        {ETL_GUID(0x2cb15d1d, 0x5fc1, 0x11d2, 0xabe1, 0x00a0c911f518), GROUP_IMAGE},
        {ETL_GUID(0xdef2fe46, 0x7bd6, 0x4b80, 0xbd94, 0xf57fe20d0ce3), GROUP_STACK},
};

struct route {
	const struct etl_handler *handler;
	void *state;
	uint64_t count, implausible_count;
};

struct etl_kernel {
	struct etl *etl;
	void *states[SUBJECT_COUNT];
	VEC(struct route) routes;
	uint16_t route_numbers[GROUP_COUNT][UINT8_MAX + 1]; // from 1
	struct buffer text;
};

struct etl_kernel *etl_kernel_new(struct etl *etl)
{
	struct etl_kernel *kernel = mem_zalloc(sizeof(*kernel));
	kernel->etl = etl;
	for (size_t i = 0; i < SUBJECT_COUNT; i++) {
		kernel->states[i] = mem_zalloc(subjects[i]->state_size);
		for (size_t at = 0; at < subjects[i]->handler_count; at++) {
			const struct etl_handler *handler = &subjects[i]->handlers[at];
			vec_push(&kernel->routes, (struct route){handler, kernel->states[i]});
			kernel->route_numbers[handler->group][handler->opcode] = kernel->routes.count;
		}
	}
	etl->tasks = kernel->states[SUBJECT_tasks];
	etl->images = kernel->states[SUBJECT_images];
	etl->stacks = kernel->states[SUBJECT_stacks];
	etl->paths = kernel->states[SUBJECT_paths];
	return kernel;
}

static unsigned group_of(const struct etl_record *record)
{
	if (record->header == ETL_KERNEL)
		return record->group < GROUP_IMAGE_ID ? record->group : GROUP_COUNT;
	for (const struct guid_group *known = classes; known < classes + COUNT_OF(classes); known++)
		if (etl_guid_equals(known->guid, record->guid))
			return known->group;
	return GROUP_COUNT;
}

static bool try_handler(struct etl_kernel *kernel, const struct route *route, const struct etl_record *record)
{
	return !route->handler->read ||
	       route->handler->read(&(struct reading){kernel->etl, route->state, record, record->payload,
	                                              route->handler->variant, &kernel->text});
}

// A 32-bit program that copies the records of a 64-bit kernel gives them its own width.
static bool try_as_wide(struct etl_kernel *kernel, const struct route *route, const struct etl_record *record)
{
	struct etl_record wide = *record;
	wide.pointer_size = 8;
	return record->header != ETL_KERNEL && record->pointer_size == 4 && try_handler(kernel, route, &wide);
}

bool etl_kernel_add(struct etl_kernel *kernel, const struct etl_record *record)
{
	unsigned group = group_of(record);
	unsigned number = group < GROUP_COUNT ? kernel->route_numbers[group][record->opcode] : 0;
	if (!number)
		return false;
	struct route *route = &kernel->routes.items[number - 1];
	route->count++;
	if (record->version >= route->handler->first_version &&
	    (try_handler(kernel, route, record) || try_as_wide(kernel, route, record)))
		return !route->handler->is_also_event;
	route->implausible_count++;
	return false;
}

// Routes of one name are neighbours.
static void report_counts(const struct etl_kernel *kernel)
{
	uint64_t count = 0, implausible_count = 0;
	VEC_FOR(route, &kernel->routes) {
		const char *name = route->handler->name;
		count += route->count;
		implausible_count += route->implausible_count;
		if (!count ||
		    (route + 1 < kernel->routes.items + kernel->routes.count && !strcmp(route[1].handler->name, name)))
			continue;
		SCOPED(mem) char *fact = mem_printf("records.%s", name), *value = mem_printf("%" PRIu64, count);
		trace_writer_fact(kernel->etl->import->writer, fact, value);
		if (implausible_count)
			import_warn(kernel->etl->import,
			            "%" PRIu64 " of %" PRIu64
			            " %s records are implausible or of an unsupported version: "
			            "they are only in the table 'events'",
			            implausible_count, count, name);
		count = implausible_count = 0;
	}
}

void etl_kernel_finish(struct etl_kernel *kernel)
{
	for (size_t i = 0; i < SUBJECT_COUNT; i++)
		if (subjects[i]->finish)
			subjects[i]->finish(kernel->etl, kernel->states[i]);
	report_counts(kernel);
}

void etl_kernel_free(struct etl_kernel *kernel)
{
	for (size_t i = 0; i < SUBJECT_COUNT; i++) {
		if (subjects[i]->cleanup)
			subjects[i]->cleanup(kernel->states[i]);
		free(kernel->states[i]);
	}
	vec_free(&kernel->routes);
	buffer_cleanup(&kernel->text);
	free(kernel);
}
