#include "record/machine.h"

#include <fcntl.h>
#include <glob.h>
#include <sys/sysinfo.h>
#include <sys/utsname.h>

#include "base/units.h"
#include "record/probe/records/disk.h"

enum {
	MOST_DEVICES = 32 // of each kind
};

// The start of a file: all of /proc/cpuinfo would ask every CPU for its frequency.
struct start {
	char text[1024];
};

static struct start read_start(const char *folder, const char *name)
{
	struct start start = {0};
	SCOPED(mem) char *path = mem_printf("%s/%s", folder, name);
	SCOPED(fd) int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t length = fd < 0 ? 0 : read(fd, start.text, sizeof(start.text) - 1);
	while (length > 0 && strchr(" \n", start.text[length - 1]))
		start.text[--length] = '\0';
	return start;
}

// The rest of the line that has `key`, without the punctuation around it.
static void add_value(struct session *session, const char *fact, const char *text, const char *key)
{
	const char *value = strstr(text, key);
	if (!value)
		return;
	value += strlen(key);
	value += strspn(value, "\t :=\"");
	if (*value)
		session_add_fact(session, fact, "%.*s", (int)strcspn(value, "\"\n"), value);
}

static void describe_disk(const char *folder, struct buffer *out)
{
	int64_t sectors = strtoll(read_start(folder, "size").text, NULL, 10);
	buffer_printf(out, "%s, %s", format_size(sectors * SECTOR_BYTES).text,
	              *read_start(folder, "queue/rotational").text == '1' ? "rotational" : "solid-state");
	struct start model = read_start(folder, "device/model");
	buffer_printf(out, "%s%s", *model.text ? ", " : "", model.text);
}

static void describe_driver(const char *folder, struct buffer *out)
{
	SCOPED(mem) char *link = mem_printf("%s/device/driver", folder);
	SCOPED(mem) char *driver = realpath(link, NULL);
	buffer_add_text(out, driver ? basename(driver) : "no driver");
}

// Only hardware has a `device`, which leaves out loop devices and the links of containers.
static void add_devices(struct session *session, const char *kind, const char *pattern,
                        void (*describe)(const char *folder, struct buffer *out))
{
	glob_t found;
	if (glob(pattern, 0, NULL, &found))
		return;
	for (size_t i = 0; i < MIN(found.gl_pathc, MOST_DEVICES); i++) {
		char *folder = found.gl_pathv[i];
		*strrchr(folder, '/') = '\0';
		SCOPED(mem) char *fact = mem_printf("%s.%s", kind, basename(folder));
		SCOPED(buffer) struct buffer text = {0};
		describe(folder, &text);
		session_add_fact(session, fact, "%s", buffer_text(&text));
	}
	globfree(&found);
}

void machine_add_facts(struct session *session)
{
	struct utsname names;
	struct sysinfo memory = {0};
	uname(&names);
	sysinfo(&memory);
	session_add_fact(session, "host", "%s", names.nodename);
	session_add_fact(session, "kernel", "%s", names.release);
	session_add_fact(session, "kernel_build", "%s", names.version);
	session_add_fact(session, "architecture", "%s", names.machine);
	session_add_fact(session, "cpus", "%ld", sysconf(_SC_NPROCESSORS_ONLN));
	session_add_fact(session, "memory_bytes", "%lu", memory.totalram * memory.mem_unit);
	session_add_fact(session, "swap_bytes", "%lu", memory.totalswap * memory.mem_unit);
	session_add_fact(session, "page_bytes", "%ld", sysconf(_SC_PAGESIZE));
	add_value(session, "os", read_start("/etc", "os-release").text, "PRETTY_NAME");
	add_value(session, "cpu_model", read_start("/proc", "cpuinfo").text, "model name");
	add_value(session, "machine", read_start("/sys/class/dmi/id", "product_name").text, "");
	add_value(session, "cpu_governor", read_start("/sys/devices/system/cpu/cpu0/cpufreq", "scaling_governor").text,
	          "");
	add_value(session, "sleep_states", read_start("/sys/power", "state").text, "");
	add_devices(session, "disk", "/sys/block/*/device", describe_disk);
	add_devices(session, "nic", "/sys/class/net/*/device", describe_driver);
	add_devices(session, "video", "/sys/class/drm/card[0-9]/device", describe_driver);
}
