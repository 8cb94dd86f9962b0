// Making a channel, and bringing it to the notice of recorders.
//
// One that is running has left an offer in CHANNEL_FOLDER. Taking that up needs no answer, and the memfd that is sent
// back keeps the records alive however soon the program dies. A program that cannot see the folder calls flock on the
// memfd, which a probe notices. A recorder that starts later finds the memfd among the program's mappings.
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "channel_private.h"

#define PAGE_ALIGNED __attribute__((aligned(CHANNEL_PAGE_BYTES)))
#define UNKNOWN_OFFSET INT64_MIN

enum {
	TOKEN_DIGITS = 16
};

PAGE_ALIGNED union channel_page wt_page_;
PAGE_ALIGNED union channel_own_page channel_own;

static enum channel_purpose own_kind;
static int64_t clock_offset_ns;

static int64_t read_clock_offset(void)
{
	char text[256] = "";
	int fd = open("/proc/self/timens_offsets", O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return 0;
	char *at = read(fd, text, sizeof(text) - 1) > 0 ? strstr(text, "boottime") : NULL;
	close(fd);
	if (!at)
		return 0;
	int64_t seconds = strtoll(at + strlen("boottime"), &at, 10);
	return seconds * 1000000000 + strtoll(at, NULL, 10);
}

int64_t channel_clock_offset_ns(void)
{
	if (clock_offset_ns == UNKNOWN_OFFSET) {
		int saved = errno;
		clock_offset_ns = read_clock_offset();
		errno = saved;
	}
	return clock_offset_ns;
}

static struct sockaddr_un path_of(uint64_t token, const char *suffix)
{
	struct sockaddr_un address = {AF_UNIX, CHANNEL_FOLDER "/"};
	char *at = address.sun_path + sizeof(CHANNEL_FOLDER);
	for (int digit = TOKEN_DIGITS; digit--;)
		*at++ = "0123456789abcdef"[token >> 4 * digit & 15];
	memcpy(at, suffix, strlen(suffix) + 1);
	return address;
}

static bool is_locked(int fd)
{
	struct flock lock = {.l_type = F_RDLCK};
	return !fcntl(fd, F_OFD_GETLK, &lock) && lock.l_type != F_UNLCK;
}

// A program that has lost sight of the folder, or run out of descriptors, cannot tell.
bool channel_offer_stands(uint64_t token)
{
	int fd = open(path_of(token, "").sun_path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return errno != ENOENT || access(CHANNEL_FOLDER, F_OK);
	bool stands = is_locked(fd);
	close(fd);
	return stands;
}

static bool take_offer(int fd, unsigned slot)
{
	struct channel_anchor *anchor = &wt_page_.anchor;
	struct channel_offer offer;
	if (read(fd, &offer, sizeof(offer)) != sizeof(offer) || offer.magic != CHANNEL_MAGIC ||
	    offer.kind != own_kind || !is_locked(fd))
		return false;
	struct channel_control *control = channel_segment(slot, 0);
	if (!control || read(fd, control->request, sizeof(control->request) - 1) < 0)
		return false;
	anchor->clock = offer.clock;
	anchor->slots[slot] = (struct channel_slot){CHANNEL_OFFERED, channel_next_change(anchor), offer.token};
	return true;
}

// Returns how many slots it has filled.
static unsigned take_offers(void)
{
	int folder = open(CHANNEL_FOLDER, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (folder < 0)
		return 0;
	unsigned count = 0;
	_Alignas(struct dirent64) char entries[1024];
	for (ssize_t size; (size = getdents64(folder, entries, sizeof(entries))) > 0;) {
		const struct dirent64 *entry;
		for (ssize_t at = 0; at < size && count < CHANNEL_SLOTS; at += entry->d_reclen) {
			entry = (const void *)(entries + at);
			int fd = strlen(entry->d_name) == TOKEN_DIGITS
			                 ? openat(folder, entry->d_name, O_RDONLY | O_CLOEXEC)
			                 : -1;
			if (fd < 0)
				continue;
			count += take_offer(fd, count);
			close(fd);
		}
	}
	close(folder);
	return count;
}

static bool send_file(int file, uint64_t token)
{
	int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (fd < 0)
		return false;
	struct sockaddr_un address = path_of(token, CHANNEL_SOCKET_SUFFIX);
	union {
		struct cmsghdr head;
		char bytes[CMSG_SPACE(sizeof(file))];
	} rights = {.head = {.cmsg_len = CMSG_LEN(sizeof(file)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS}};
	memcpy(CMSG_DATA(&rights.head), &file, sizeof(file));
	struct msghdr message = {.msg_iov = &(struct iovec){&token, sizeof(token)},
	                         .msg_iovlen = 1,
	                         .msg_control = &rights,
	                         .msg_controllen = sizeof(rights)};
	bool sent =
	        !connect(fd, (struct sockaddr *)&address, sizeof(address)) && sendmsg(fd, &message, MSG_NOSIGNAL) > 0;
	close(fd);
	return sent;
}

static bool map_private(void *page)
{
	return mmap(page, CHANNEL_PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) !=
	       MAP_FAILED;
}

static bool size_file(int file)
{
	// Going over the limit would kill the program.
	struct rlimit limit;
	return !getrlimit(RLIMIT_FSIZE, &limit) && limit.rlim_cur >= CHANNEL_FILE_BYTES &&
	       !ftruncate(file, CHANNEL_FILE_BYTES) &&
	       !fcntl(file, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL);
}

static bool map_anchor(int file)
{
	return mmap(&wt_page_, sizeof(wt_page_), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file, 0) != MAP_FAILED;
}

// While a child still has its parent's anchor, which may be its only way to the recorders: it can be in another root,
// be out of descriptors, or end before they have found its own.
static void tell_if_unheard(bool can_call)
{
	struct channel_anchor *parents = &wt_page_.anchor;
	uint32_t gate = __atomic_load_n(&parents->gate, __ATOMIC_ACQUIRE);
	if (!gate || (can_call && !access(CHANNEL_FOLDER, F_OK)))
		return;
	CHANNEL_EACH_SLOT(slot, gate)
		__atomic_store_n(&parents->has_unheard_child[slot], true, __ATOMIC_RELAXED);
}

// A child's count of changes goes on from its parent's, so that nothing which it remembers can seem current.
static void open_file(int file, uint32_t changes, enum channel_rights rights)
{
	struct channel_anchor *anchor = &wt_page_.anchor;
	anchor->kind = own_kind;
	anchor->pid = getpid();
	anchor->changes = changes;
	unsigned count = rights == CHANNEL_MAY_CALL ? take_offers() : 0;
	uint64_t tokens[CHANNEL_SLOTS];
	for (unsigned slot = 0; slot < count; slot++) {
		tokens[slot] = anchor->slots[slot].token;
		channel_set_gate(anchor, slot, true);
	}
	__atomic_store_n(&anchor->magic, CHANNEL_MAGIC, __ATOMIC_RELEASE);
	for (unsigned slot = 0; slot < count; slot++)
		if (!send_file(file, tokens[slot]))
			channel_release(slot, CHANNEL_OFFERED);
	flock(file, LOCK_UN);
}

static void create(void)
{
	if (__atomic_exchange_n(&channel_own.is_ours, true, __ATOMIC_ACQ_REL))
		return;
	int saved = errno;
	uint32_t changes = wt_page_.anchor.changes;
	clock_offset_ns = UNKNOWN_OFFSET;
	channel_drop_segments();
	enum channel_rights rights = channel_find_rights();
	int file = rights ? memfd_create(CHANNEL_FILE_NAME, MFD_CLOEXEC | MFD_ALLOW_SEALING) : -1;
	bool has_file = file >= 0 && size_file(file);
	tell_if_unheard(has_file && rights == CHANNEL_MAY_CALL);
	if (has_file && map_anchor(file))
		open_file(file, changes, rights);
	else if (map_private(&wt_page_))
		wt_page_.anchor.changes = changes;
	if (file >= 0)
		close(file);
	errno = saved;
}

uint32_t channel_reopen(void)
{
	create();
	return __atomic_load_n(&wt_page_.anchor.gate, __ATOMIC_ACQUIRE);
}

void channel_open(enum channel_purpose kind)
{
	int saved = errno;
	own_kind = kind;
	// Two copies of a library can share one page, and the first is then the one that all callers reach.
	if (!wt_page_.anchor.magic && channel_find_rights() && map_private(&channel_own) &&
	    !madvise(&channel_own, sizeof(channel_own), MADV_WIPEONFORK) && !pthread_atfork(NULL, NULL, create))
		create();
	errno = saved;
}
