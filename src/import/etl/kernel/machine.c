// The system configuration, as the facts that our recorder writes about its machine; and marks.
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/units.h"
#include "import/etl/kernel/subject.h"

enum {
	MOST_DEVICES = 64,
	NAME_BYTES = 512
};

enum {
	NIC,
	VIDEO
};

struct machine {
	unsigned device_counts[2], disk_count;
	bool has_cpu_model;
};

PRINTF_LIKE(3) static void add_fact(struct reading *reading, const char *name, const char *format, ...)
{
	char value[NAME_BYTES];
	va_list arguments;
	va_start(arguments, format);
	vsnprintf(value, sizeof(value), format, arguments);
	va_end(arguments);
	size_t length = strlen(value);
	while (length && value[length - 1] == ' ')
		value[--length] = '\0';
	if (length)
		trace_writer_fact(reading->etl->import->writer, name, value);
}

static bool read_cpu(struct reading *reading)
{
	enum {
		ARCHITECTURE_OFFSET = 816,
		ARM64 = 12
	};
	uint32_t numbers[5];
	cursor_read(&reading->in, numbers, sizeof(numbers));
	if (reading->in.failed)
		return false;
	add_fact(reading, "memory_bytes", "%" PRIu64, (uint64_t)numbers[2] << 20);
	add_fact(reading, "page_bytes", "%u", numbers[3]);
	add_fact(reading, "host", "%s", take_wide(reading));
	struct cursor tail = cursor_at(reading->record->payload.at, reading->record->payload.left, ARCHITECTURE_OFFSET);
	if (cursor_u16(&tail) == ARM64)
		add_fact(reading, "architecture", "aarch64");
	return true;
}

static bool read_disk(struct reading *reading)
{
	struct {
		uint32_t number, sector_bytes, sectors, tracks;
		uint64_t cylinders;
		uint32_t address[4];
	} disk;
	cursor_read(&reading->in, &disk, sizeof(disk));
	SCOPED(mem) char *name = mem_printf("disk.Disk %u", disk.number);
	uint64_t size = disk.cylinders * disk.tracks * disk.sectors * disk.sector_bytes & INT64_MAX;
	if (!reading->in.failed && ((struct machine *)reading->state)->disk_count++ < MOST_DEVICES)
		add_fact(reading, name, "%s, %s", format_size((int64_t)size).text, take_wide(reading));
	return !reading->in.failed;
}

static bool read_device(struct reading *reading)
{
	unsigned *count = &((struct machine *)reading->state)->device_counts[reading->variant];
	if (!cursor_take(&reading->in, reading->variant == NIC ? 20 : 20 + 2 * NAME_BYTES))
		return false;
	SCOPED(mem) char *name = mem_printf("%s.%u", reading->variant == NIC ? "nic" : "video", *count);
	if ((*count)++ < MOST_DEVICES)
		add_fact(reading, name, "%s", take_wide(reading));
	return true;
}

static bool read_power(struct reading *reading)
{
	reading->text->count = 0;
	for (int state = 1; state <= 5; state++)
		if (cursor_u8(&reading->in))
			buffer_printf(reading->text, "S%d ", state);
	add_fact(reading, "sleep_states", "%s", buffer_text(reading->text));
	return true;
}

static bool read_platform(struct reading *reading)
{
	take_wide(reading);
	add_fact(reading, "machine", "%s", take_wide(reading));
	return true;
}

static bool read_processor(struct reading *reading)
{
	if (cursor_take(&reading->in, 12) && !EXCHANGE(((struct machine *)reading->state)->has_cpu_model, true))
		add_fact(reading, "cpu_model", "%s", take_wide(reading));
	return !reading->in.failed;
}

static bool read_build(struct reading *reading)
{
	cursor_u64(&reading->in);
	add_fact(reading, "kernel_build", "%s", take_wide(reading));
	add_fact(reading, "os", "%s", take_wide(reading));
	return !reading->in.failed;
}

// It is narrow text from xperf and WPR, and may be wide from others.
static bool read_mark(struct reading *reading)
{
	struct etl *etl = reading->etl;
	const struct cursor *in = &reading->in;
	reading->text->count = 0;
	if (in->left >= 4 && !in->at[1])
		take_wide(reading);
	else
		buffer_add(reading->text, in->at, in->left);
	BACKLOG_ADD(&etl->backlog, mark, .time_ns = reading->record->time_ns,
	            .text = trace_writer_string(etl->import->writer, buffer_text(reading->text)));
	return true;
}

static const struct etl_handler handlers[] = {
        {GROUP_HEADER, 0, 0, "EventTrace"},
        {GROUP_HEADER, 5, 0, "EventTrace/Extension", .is_also_event = true},
        {GROUP_HEADER, 8, 0, "EventTrace/RundownComplete"},
        {GROUP_HEADER, 32, 0, "EventTrace/EndExtension", .is_also_event = true},
        {GROUP_HEADER, 80, 0, "EventTrace/PartitionInfoExtension"},
        {GROUP_CONFIG, 10, 0, "SystemConfig/CPU", read_cpu, .is_also_event = true},
        {GROUP_CONFIG, 11, 0, "SystemConfig/PhyDisk", read_disk, .is_also_event = true},
        {GROUP_CONFIG, 13, 2, "SystemConfig/NIC", read_device, NIC, true},
        {GROUP_CONFIG, 14, 0, "SystemConfig/Video", read_device, VIDEO, true},
        {GROUP_CONFIG, 16, 0, "SystemConfig/Power", read_power, .is_also_event = true},
        {GROUP_CONFIG, 25, 0, "SystemConfig/Platform", read_platform, .is_also_event = true},
        {GROUP_CONFIG, 35, 0, "SystemConfig/Processors", read_processor, .is_also_event = true},
        {GROUP_SYSTEM_INFO, 32, 0, "SysConfig/BuildInfo", read_build},
        {GROUP_SYSTEM_INFO, 33, 0, "SysConfig/SystemPaths"},
        {GROUP_SYSTEM_INFO, 34, 0, "SysConfig/UnknownVolume"},
        {GROUP_PERFINFO, 34, 0, "PerfInfo/Mark", read_mark},
};

const struct etl_subject etl_machine_subject = {handlers, COUNT_OF(handlers), sizeof(struct machine)};
