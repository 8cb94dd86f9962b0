// Guards on what traced programs hand the recorder, which need no root to be tried.
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/stack_records.h"
#include "record/clock.h"
#include "record/programs/channel_file.h"
#include "record/programs/provider_events.h"
#include "record/programs/transport_state.h"
#include "record/session.h"
#include "record/stacks/jit_files.h"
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

static void what_a_channel_claims_is_held_to_its_room(void **state)
{
	(void)state;
	char *area = mmap(NULL, CHANNEL_AREA_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE,
	                  -1, 0);
	SCOPED(channel_reader) struct channel_reader reader = {.control = (void *)area};
	struct channel_chunk *chunk = (void *)(area + CHANNEL_DICTIONARY_BYTES);
	reader.control->taken[0] = 1;
	chunk->state = CHUNK_OPEN;
	chunk->filled = UINT64_MAX;
	channel_reader_refresh(&reader);
	struct channel_run *run = reader.runs.items;
	assert_int_equal(run->end, CHANNEL_CHUNK_BYTES - sizeof(*chunk));

	struct channel_record *record = (void *)chunk->records;
	record->payload_bytes = CHANNEL_MOST_PAYLOAD_BYTES;
	assert_true(channel_run_load(run));
	record->payload_bytes++;
	assert_false(channel_run_load(run));
	run->at = run->end - sizeof(*record);
	record = (void *)(chunk->records + run->at);
	assert_true(channel_run_load(run));
	record->payload_bytes = 1;
	assert_false(channel_run_load(run));

	static char room[CHANNEL_MOST_PAYLOAD_BYTES];
	uint32_t id = CHANNEL_DICTIONARY_BYTES / 8 / 2;
	struct channel_definition *definition = (void *)(area + id * 8UL);
	definition->size_bytes = sizeof(room);
	assert_true(channel_reader_definition(&reader, id, room, &(struct cursor){0}));
	definition->size_bytes++;
	assert_false(channel_reader_definition(&reader, id, room, &(struct cursor){0}));
	assert_false(channel_reader_definition(&reader, UINT32_MAX, room, &(struct cursor){0}));
	munmap(area, CHANNEL_AREA_BYTES);
}

// Defines 40,000 stacks, of about a megabyte.
static void define_stacks(struct transport_link *link)
{
	static struct session session;
	uint64_t words[1 + 4000] = {THREAD_STACK_ENTRY};
	for (uint32_t id = THREAD_STACK_FIRST; id < 40000; id += COUNT_OF(words) - 1) {
		struct transport_record record = {&link->program, .type = STACK_RECORD, .id = id,
		                                  .payload = cursor_over(words, sizeof(words))};
		assert_true(provider_client.on_record(&session, &record));
	}
}

static void what_programs_make_the_recorder_hold_counts_against_their_user(void **state)
{
	(void)state;
	static struct session session;
	static struct channel_control control;
	static struct transport transport = {&session, .most_user_chunks = (2 << 20) / CHANNEL_CHUNK_BYTES};
	struct transport_listener listener = {&transport, &provider_client};
	struct transport_link links[] = {{.uid = 1}, {.uid = 2}, {.uid = 1}};
	for (struct transport_link *link = links; link < links + COUNT_OF(links); link++) {
		link->listener = &listener;
		link->reader.control = &control;
		vec_push(&transport.links, link);
		define_stacks(link);
	}
	session.transport = &transport;
	cycle_clock_init(&transport.clock);
	transport_begin(&session);
	assert_true(!links[0].is_excess && !links[1].is_excess && links[2].is_excess);
	VEC_FOR(link, &transport.links)
		provider_client.free((*link)->program.state);
	vec_free(&transport.links);
	cycle_clock_cleanup(&transport.clock);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(a_perf_map_must_be_the_programs_own),
	        cmocka_unit_test(shared_memory_must_be_whole_and_sealed),
	        cmocka_unit_test(what_a_channel_claims_is_held_to_its_room),
	        cmocka_unit_test(what_programs_make_the_recorder_hold_counts_against_their_user),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
