// Mistreats its own channel in every way that it can, while its parent's events must come through whole. With an
// argument it claims too much memory instead.
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>
#include <wholetrace.h>

#include "base/channel_layout.h"
#include "workload.h"

enum {
	ROUNDS = 40,
	MOST_HOARDERS = 4000
};

static struct channel_anchor *anchor;
static struct channel_control *control;

static struct channel_chunk *chunk_at(size_t index)
{
	return (void *)((char *)control + CHANNEL_DICTIONARY_BYTES + index * CHANNEL_CHUNK_BYTES);
}

static void map_channel(void)
{
	WT_EVENT("test", "vandal");
	anchor = mremap((void *)&wt_gate, 0, CHANNEL_FILE_BYTES, MREMAP_MAYMOVE);
	REQUIRE(anchor != MAP_FAILED && anchor->gate);
	control = (void *)((char *)anchor + channel_area_offset(__builtin_ctz(anchor->gate)));
}

// A copy of its own first record, in the name of a thread of another process.
static void forge(int victim)
{
	memcpy(chunk_at(1), chunk_at(0), CHANNEL_CHUNK_BYTES);
	chunk_at(1)->tid = victim;
	__atomic_or_fetch(&control->taken[0], 2, __ATOMIC_SEQ_CST);
}

static void scribble(void)
{
	for (size_t index = 0; index < 8; index++) {
		memcpy(chunk_at(index + 2), chunk_at(0), 256);
		for (int i = 0; i < 6; i++)
			((uint8_t *)chunk_at(index + 2))[random() % 128] = random();
	}
	for (int i = 0; i < 4; i++) {
		((uint8_t *)(control + 1))[random() % 64] = random();
		((uint8_t *)control)[random() % offsetof(struct channel_control, request)] = random();
		((uint8_t *)anchor)[random() % sizeof(*anchor)] = random();
	}
	__atomic_or_fetch(&control->taken[0], 0x3fc, __ATOMIC_SEQ_CST);
}

static void send_fd(const char *path, int sent)
{
	struct sockaddr_un address = {.sun_family = AF_UNIX};
	snprintf(address.sun_path, sizeof(address.sun_path), "%s", path);
	union {
		struct cmsghdr head;
		char bytes[CMSG_SPACE(sizeof(sent))];
	} rights = {.head = {CMSG_LEN(sizeof(sent)), SOL_SOCKET, SCM_RIGHTS}};
	memcpy(CMSG_DATA(&rights.head), &sent, sizeof(sent));
	int fd = socket(AF_UNIX, SOCK_SEQPACKET, 0);
	REQUIRE(!connect(fd, (struct sockaddr *)&address, sizeof(address)));
	for (int i = 0; sent >= 0 && i < 2; i++)
		sendmsg(fd, &(struct msghdr){.msg_control = &rights, .msg_controllen = sizeof(rights)}, MSG_NOSIGNAL);
}

// Sends its own recorder a channel that can shrink, a pipe, and nothing at all. Returns the first.
static int send_rubbish(void)
{
	char path[100];
	snprintf(path, sizeof(path), CHANNEL_FOLDER "/%016lx" CHANNEL_SOCKET_SUFFIX,
	         anchor->slots[__builtin_ctz(anchor->gate)].token);
	struct channel_anchor copy = *anchor;
	copy.slots[__builtin_ctz(anchor->gate)].owner = CHANNEL_OFFERED;
	int file = memfd_create(CHANNEL_FILE_NAME, 0), ends[2];
	REQUIRE(write(file, &copy, sizeof(copy)) > 0 && !ftruncate(file, CHANNEL_FILE_BYTES) && !pipe(ends));
	send_fd(path, file);
	send_fd(path, ends[0]);
	send_fd(path, -1);
	return file;
}

// Only its own recording keeps hold of it: any other lets go of a process that is outside its scope.
static void await_sole_recorder(void)
{
	while (__builtin_popcount(wt_gate & CHANNEL_SLOT_BITS) > 1)
		nap(1000);
}

static void vandalise(void)
{
	await_sole_recorder();
	map_channel();
	int file = send_rubbish();
	forge(getppid());
	// The recorder has seen all of that once it gives the forged chunk back.
	__atomic_store_n(&chunk_at(1)->state, CHUNK_CLOSED, __ATOMIC_RELEASE);
	while (__atomic_load_n(&control->taken[0], __ATOMIC_ACQUIRE) & 2)
		nap(1000);
	REQUIRE(!ftruncate(file, 0));
	for (int round = 0; round < ROUNDS; round++) {
		scribble();
		nap(5000);
	}
	REQUIRE(!madvise(anchor, CHANNEL_FILE_BYTES, MADV_REMOVE));
	nap(60000);
}

// As another user, has ever more processes claim the whole of their memory, until the recorder turns one off.
static void hoard(void)
{
	int ends[2], count = 0;
	REQUIRE(!setuid(65534) && !pipe2(ends, O_NONBLOCK));
	do {
		if (++count > MOST_HOARDERS || fork()) {
			nap(5000);
			continue;
		}
		close(ends[1]);
		await_sole_recorder();
		anchor = mremap((void *)&wt_gate, 0, CHANNEL_FILE_BYTES, MREMAP_MAYMOVE);
		control = (void *)((char *)anchor +
		                   channel_area_offset(__builtin_ctz(wt_gate | 1 << (CHANNEL_SLOTS - 1))));
		control->taken[CHANNEL_POOL_SEGMENTS - 1] = 1ULL << 63;
		while (wt_gate && read(ends[0], &(char){0}, 1))
			nap(20000);
		_exit(0);
	} while (!waitpid(-1, NULL, WNOHANG));
}

int main(int argc, char **argv)
{
	(void)argv;
	int vandal = fork(), status, count = 0;
	if (!vandal) {
		(argc > 1 ? hoard : vandalise)();
		_exit(0);
	}
	for (; !waitpid(vandal, &status, WNOHANG); count++) {
		WT_EVENT("test", "honest", "i", count);
		nap(1000);
	}
	REQUIRE(status == 0);
	report(", \"vandal\": %d, \"count\": %d", vandal, count);
	return 0;
}
