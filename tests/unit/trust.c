// Guards on what traced programs hand the recorder, which need no root to be tried.
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/file.h"
#include "record/channel_file.h"
#include "record/clock.h"
#include "record/jit_files.h"
#include "support/unit.h"

static void count_entry(void *count, const struct jit_entry *entry)
{
	(void)entry;
	++*(int *)count;
}

static int count_names(const struct jit_files *files)
{
	int count = 0;
	jit_files_read(files, -1, &(struct jit_request){&(uint64_t){0x1000}, 1, count_entry, &count});
	return count;
}

static void a_perf_map_must_be_the_programs_own(void **state)
{
	(void)state;
	static const char name[] = "perf-7.map", line[] = "1000 10 f\n";
	char folder[] = "/tmp/wholetrace-test-XXXXXX";
	SCOPED(jit_files) struct jit_files files;
	jit_files_init(&files, open(mkdtemp(folder), O_PATH));
	files.own.own_pid = 7;
	files.own.uid = geteuid();
	SCOPED(fd) int fd = openat(files.tmp_fd, name, O_WRONLY | O_CREAT, 0600);
	assert_true(file_write(fd, line, strlen(line)));
	assert_int_equal(count_names(&files), 1);

	files.own.uid++;
	assert_int_equal(count_names(&files), 0);
	files.own.uid--;

	// From an earlier process with that id.
	assert_false(futimens(fd, (struct timespec[2]){{1}, {1}}));
	assert_int_equal(count_names(&files), 0);

	assert_false(unlinkat(files.tmp_fd, name, 0) || mkfifoat(files.tmp_fd, name, 0600));
	assert_int_equal(count_names(&files), 0);
	assert_false(unlinkat(files.tmp_fd, name, 0) || rmdir(folder));
}

static bool is_sound(off_t size_bytes, int seals)
{
	SCOPED(fd) int fd = memfd_create("channel", MFD_ALLOW_SEALING);
	assert_false(ftruncate(fd, size_bytes) || fcntl(fd, F_ADD_SEALS, seals));
	return channel_file_is_sound(fd);
}

// Touching a mapping beyond a file's end would kill the recorder.
static void shared_memory_must_be_whole_and_sealed(void **state)
{
	(void)state;
	assert_true(is_sound(CHANNEL_FILE_BYTES, F_SEAL_SHRINK));
	assert_false(is_sound(CHANNEL_FILE_BYTES, F_SEAL_GROW));
	assert_false(is_sound(CHANNEL_FILE_BYTES - 1, F_SEAL_SHRINK));
	SCOPED(fd) int fd = open("/proc/self/exe", O_RDONLY);
	assert_false(channel_file_is_sound(fd));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(a_perf_map_must_be_the_programs_own),
	        cmocka_unit_test(shared_memory_must_be_whole_and_sealed),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
