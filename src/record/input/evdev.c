#include "record/input/evdev.h"

#include <fcntl.h>
#include <glob.h>
#include <sys/epoll.h>
#include <sys/inotify.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <time.h>

#include "base/units.h"
#include "base/vec.h"

#define FOLDER "/dev/input"

// Each left one, in the order of the EVDEV_ bits, and then each right one.
static const uint16_t modifier_keys[] = {KEY_LEFTCTRL,  KEY_LEFTALT,  KEY_LEFTSHIFT,  KEY_LEFTMETA,
                                         KEY_RIGHTCTRL, KEY_RIGHTALT, KEY_RIGHTSHIFT, KEY_RIGHTMETA};

struct device {
	int fd;
	dev_t number;
	uint8_t held; // a bit for each of modifier_keys
};

struct evdev {
	int epoll_fd, inotify_fd;
	VEC(struct device) devices;
};

static bool watch(const struct evdev *evdev, int fd)
{
	return !epoll_ctl(evdev->epoll_fd, EPOLL_CTL_ADD, fd, &(struct epoll_event){.events = EPOLLIN});
}

static void add_device(struct evdev *evdev, const char *path)
{
	struct stat status;
	if (stat(path, &status) || !S_ISCHR(status.st_mode))
		return;
	VEC_FOR(device, &evdev->devices)
		if (device->number == status.st_rdev)
			return;
	SCOPED(fd) int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	unsigned long types = 0, wanted = 1 << EV_SYN | 1 << EV_KEY;
	// Without the mask, a moving mouse would wake the reader and overrun the kernel's small queue.
	struct input_mask mask = {.codes_size = sizeof(wanted), .codes_ptr = (uintptr_t)&wanted};
	if (fd >= 0 && ioctl(fd, EVIOCGBIT(0, sizeof(types)), &types) >= 0 && types >> EV_KEY & 1 &&
	    !ioctl(fd, EVIOCSMASK, &mask) && !ioctl(fd, EVIOCSCLOCKID, &(int){CLOCK_BOOTTIME}) && watch(evdev, fd))
		vec_push(&evdev->devices, (struct device){MOVE_FD(fd), status.st_rdev});
}

static void find_devices(struct evdev *evdev)
{
	// The folder comes with the first device, and goes with the last.
	inotify_add_watch(evdev->inotify_fd, FOLDER, IN_CREATE);
	glob_t paths;
	if (glob(FOLDER "/event*", 0, NULL, &paths))
		return;
	for (size_t i = 0; i < paths.gl_pathc; i++)
		add_device(evdev, paths.gl_pathv[i]);
	globfree(&paths);
}

bool evdev_open(struct evdev **evdev_out, struct error *err)
{
	SCOPED(evdev) struct evdev *evdev = mem_zalloc(sizeof(*evdev));
	evdev->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	evdev->inotify_fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
	if (evdev->epoll_fd < 0 || evdev->inotify_fd < 0 ||
	    inotify_add_watch(evdev->inotify_fd, "/dev", IN_CREATE) < 0 || !watch(evdev, evdev->inotify_fd))
		return fail_os(err, "watching for input devices");
	find_devices(evdev);
	*evdev_out = MOVE(evdev);
	return true;
}

int evdev_fd(const struct evdev *evdev)
{
	return evdev->epoll_fd;
}

static unsigned held_modifiers(const struct evdev *evdev)
{
	unsigned held = 0;
	VEC_FOR(device, &evdev->devices)
		held |= device->held;
	return (held | held >> 4) & 15;
}

// True if it is a press, or an overrun.
static bool take_event(struct device *device, const struct input_event *event, struct evdev_key *key_out)
{
	*key_out = (struct evdev_key){event->input_event_sec * NS_PER_S + event->input_event_usec * NS_PER_US,
	                              event->code, event->type == EV_SYN && event->code == SYN_DROPPED};
	if (key_out->overrun)
		device->held = 0;
	for (unsigned i = 0; event->type == EV_KEY && i < COUNT_OF(modifier_keys); i++)
		if (event->code == modifier_keys[i])
			device->held = (device->held & ~(1U << i)) | (unsigned)(event->value != 0) << i;
	return key_out->overrun || (event->type == EV_KEY && event->value == 1);
}

void evdev_read(struct evdev *evdev, void (*pressed)(void *context, const struct evdev_key *key, unsigned modifiers),
                void *context)
{
	if (epoll_wait(evdev->epoll_fd, &(struct epoll_event){0}, 1, 0) <= 0)
		return;
	// Notices first: a device that had the same number is then seen to be gone before the new one is looked for.
	char notices[4096];
	bool has_news = read(evdev->inotify_fd, notices, sizeof(notices)) > 0;
	for (size_t at = evdev->devices.count; at--;) {
		struct device *device = &evdev->devices.items[at];
		struct input_event events[1024];
		ssize_t size = read(device->fd, events, sizeof(events));
		if (size < 0 && errno != EAGAIN) {
			close(device->fd);
			*device = evdev->devices.items[--evdev->devices.count];
		}
		struct evdev_key key;
		for (ssize_t i = 0; i < size / (ssize_t)sizeof(*events); i++)
			if (take_event(device, &events[i], &key))
				pressed(context, &key, held_modifiers(evdev));
		explicit_bzero(events, MAX(size, 0));
	}
	if (has_news)
		find_devices(evdev);
}

void evdev_free(struct evdev *evdev)
{
	VEC_FOR(device, &evdev->devices)
		close(device->fd);
	vec_free(&evdev->devices);
	fd_cleanup(&evdev->inotify_fd);
	fd_cleanup(&evdev->epoll_fd);
	free(evdev);
}
