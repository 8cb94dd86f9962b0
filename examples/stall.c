// A thread that draws frames stalls five times for 200 ms, because another saves settings while it holds their lock.
// Hardly any CPU time is used, so samples show nothing; the waits and their wakers do.
//
//     sudo wholetrace record --only -o stall.wtr -- build/examples/stall
//     wholetrace why stall.wtr
//     wholetrace report stall.wtr waits --by waker
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

static pthread_mutex_t settings_lock = PTHREAD_MUTEX_INITIALIZER;
static int settings_version;
static atomic_bool finished;

// Stands for a write to a slow disk.
__attribute__((noinline)) static void write_settings_file(void)
{
	usleep(200 * 1000);
	settings_version++;
}

// The fault: the lock is held across the write.
__attribute__((noinline)) static int save_settings(void)
{
	pthread_mutex_lock(&settings_lock);
	write_settings_file();
	int version = settings_version;
	pthread_mutex_unlock(&settings_lock);
	return version;
}

static void *autosave(void *unused)
{
	prctl(PR_SET_NAME, "autosave");
	do
		usleep(50 * 1000);
	while (save_settings() < 5);
	finished = 1;
	return unused;
}

__attribute__((noinline)) static int draw_frame(void)
{
	pthread_mutex_lock(&settings_lock);
	int version = settings_version;
	pthread_mutex_unlock(&settings_lock);
	return version;
}

int main(void)
{
	pthread_t saver;
	if (pthread_create(&saver, NULL, autosave, NULL))
		return 1;
	int frames = 0;
	int version = 0;
	for (; !finished; frames++) {
		version = draw_frame();
		usleep(16 * 1000);
	}
	pthread_join(saver, NULL);
	printf("stall: drew %d frames, the last with version %d of the settings\n", frames, version);
	return 0;
}
