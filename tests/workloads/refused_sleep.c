// Asks the virtual machine to sleep, with an alarm always due so soon that the alarm's device refuses. By then only the
// devices that came after it have been suspended, and not the one that serves the root file system, which cannot
// resume.
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <string.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "workload.h"

static int put(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY);
	REQUIRE(fd >= 0);
	return write(fd, text, strlen(text)) < 0 ? errno : 0;
}

int main(void)
{
	for (int second = 1; second < 300; second++) {
		struct itimerspec due = {.it_value.tv_sec = second};
		REQUIRE(!timerfd_settime(timerfd_create(CLOCK_BOOTTIME_ALARM, 0), 0, &due, NULL));
	}
	REQUIRE(!glob("/sys/bus/platform/drivers/alarmtimer/alarmtimer*", 0, NULL, &(glob_t){0}));
	REQUIRE(!put("/sys/power/pm_async", "0"));
	REQUIRE(put("/sys/power/state", "freeze") == EBUSY);
	report("%s", "");
	return 0;
}
