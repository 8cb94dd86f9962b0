// Learn, then verify, inside the program.
//
// Which stack word the unwinder reads next depends only on those that it has read. So all the walks from one stack
// pointer form a decision tree. A lesson is a run of words with the values that one walk found, and ends in that walk's
// stack. Where a word has another value, that value picks the lesson that goes on from there, or the stack is new.
#include "stacks/capture.h"

#include <pthread.h>
#include <string.h>
#include <sys/mman.h>

#include "base/scope.h"
#include "channel.h"
#include "stacks/own_unwind.h"

enum {
	MOST_KEYS = THREAD_MOST_STACKS,
	FIRST_BUCKET_BITS = 8,
	MOST_CHECKS = 1 << 19,
	MOST_RECORD_FRAMES = 512,
	SPARE_LEARNERS = 8
};

// Numbers pairs as they come. Entries are dense, so memory is touched only as far as it is used.
struct index {
	uint32_t count, bucket_bits;
	uint32_t buckets[MOST_KEYS];
	struct key {
		uint64_t word;
		uint32_t owner, next;
	} keys[MOST_KEYS];
};

struct learner {
	uint64_t audience; // the recordings that know its stacks
	uint32_t check_count;
	struct own_unwinder unwinder;
	struct index stacks;   // by parent and frame
	struct index branches; // by the check that failed and the word that it found; numbered like `lessons`
	struct lesson {
		uint32_t first_check, end_check, stack;
	} lessons[MOST_KEYS];
	uint32_t check_offsets[MOST_CHECKS];
	uint64_t check_words[MOST_CHECKS];
};

// How far a stack got in the tree.
struct branch {
	uint64_t word;
	uint32_t owner;       // the failed check plus 1, or 0 at the root
	uint32_t words_known; // that one included
};

static __thread struct {
	struct learner *learner;
	bool is_busy;
} this_thread __attribute__((tls_model("initial-exec")));

static pthread_key_t exit_key;
static bool has_exit_key;
static struct learner *spares[SPARE_LEARNERS];

static inline size_t bucket_of(const struct index *index, uint32_t owner, uint64_t word)
{
	return (word + ((uint64_t)owner << 40)) * 0x9e3779b97f4a7c15ULL >> (64 - index->bucket_bits);
}

static inline uint32_t index_find(const struct index *index, uint32_t owner, uint64_t word)
{
	uint32_t id = index->buckets[bucket_of(index, owner, word)];
	while (id && (index->keys[id].word != word || index->keys[id].owner != owner))
		id = index->keys[id].next;
	return id;
}

static void index_link(struct index *index, uint32_t id)
{
	struct key *key = &index->keys[id];
	key->next = EXCHANGE(index->buckets[bucket_of(index, key->owner, key->word)], id);
}

static void index_rebuild(struct index *index, uint32_t count, uint32_t bucket_bits)
{
	index->count = count;
	index->bucket_bits = bucket_bits;
	memset(index->buckets, 0, sizeof(*index->buckets) << bucket_bits);
	for (uint32_t id = THREAD_STACK_FIRST; id < count; id++)
		index_link(index, id);
}

static uint32_t index_add(struct index *index, uint32_t owner, uint64_t word)
{
	if (index->count * 2 > 1U << index->bucket_bits && 1U << index->bucket_bits < MOST_KEYS)
		index_rebuild(index, index->count, index->bucket_bits + 1);
	index->keys[index->count] = (struct key){word, owner};
	index_link(index, index->count);
	return index->count++;
}

static void forget_lessons(struct learner *learner)
{
	index_rebuild(&learner->branches, THREAD_STACK_FIRST, FIRST_BUCKET_BITS);
	learner->check_count = 0;
}

static void forget_stacks(struct learner *learner)
{
	index_rebuild(&learner->stacks, THREAD_STACK_FIRST, FIRST_BUCKET_BITS);
	forget_lessons(learner);
}

static void give_back(void *learner)
{
	this_thread.learner = NULL;
	for (size_t i = 0; learner && i < SPARE_LEARNERS; i++)
		learner = __atomic_exchange_n(&spares[i], (struct learner *)learner, __ATOMIC_ACQ_REL);
	if (learner)
		munmap(learner, sizeof(struct learner));
}

void stack_capture_init(void)
{
	has_exit_key = !pthread_key_create(&exit_key, give_back);
}

static struct learner *take_learner(void)
{
	struct learner *learner = NULL;
	for (size_t i = 0; !learner && i < SPARE_LEARNERS; i++)
		learner = __atomic_exchange_n(&spares[i], NULL, __ATOMIC_ACQ_REL);
	if (!learner) {
		learner = mmap(NULL, sizeof(*learner), PROT_READ | PROT_WRITE,
		               MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
		if (learner == MAP_FAILED)
			return NULL;
		madvise(learner, sizeof(*learner), MADV_NOHUGEPAGE);
	}
	learner->audience = 0;
	learner->unwinder.extent = (struct own_extent){0};
	if (has_exit_key)
		pthread_setspecific(exit_key, learner);
	return learner;
}

static inline uint64_t word_at(const void *frame, uint32_t offset)
{
	uint64_t word;
	memcpy(&word, (const char *)frame + offset, sizeof(word));
	return word;
}

// The stack, or 0 if it is new. On another stack than the thread's own, what lay above a frame may be gone.
static inline __attribute__((always_inline)) uint32_t recognise(const struct learner *learner, const void *frame,
                                                                bool is_own_stack, struct branch *branch)
{
	*branch = (struct branch){word_at(frame, sizeof(uint64_t)) ^ (uintptr_t)frame * 0xff51afd7ed558ccdULL, 0, 1};
	size_t readable_bytes = 0;
	for (uint32_t id; (id = index_find(&learner->branches, branch->owner, branch->word));) {
		const struct lesson *lesson = &learner->lessons[id];
		size_t check = lesson->first_check;
		for (; check < lesson->end_check; check++) {
			uint32_t offset = learner->check_offsets[check];
			if (!is_own_stack && offset + sizeof(uint64_t) > readable_bytes &&
			    offset + sizeof(uint64_t) >
			            (readable_bytes = own_readable_bytes(frame, offset + sizeof(uint64_t))))
				return branch->words_known = 0;
			if (word_at(frame, offset) != learner->check_words[check])
				break;
		}
		if (check == lesson->end_check)
			return lesson->stack;
		*branch = (struct branch){word_at(frame, learner->check_offsets[check]), check + 1,
		                          branch->words_known + check + 1 - lesson->first_check};
	}
	return 0;
}

static void learn(struct learner *learner, const void *frame, const struct branch *branch, uint32_t stack)
{
	const struct unwind_dependencies *read = &learner->unwinder.dependencies;
	uint32_t known = branch->words_known;
	if (!read->exact || !known || known > read->slot_count ||
	    (branch->owner && learner->check_offsets[branch->owner - 1] != read->slots[known - 1].offset))
		return;
	struct lesson *lesson = &learner->lessons[index_add(&learner->branches, branch->owner, branch->word)];
	*lesson = (struct lesson){learner->check_count, learner->check_count + read->slot_count - known, stack};
	for (const struct unwind_slot *slot = read->slots + known; slot < read->slots + read->slot_count; slot++) {
		learner->check_offsets[learner->check_count] = slot->offset;
		learner->check_words[learner->check_count++] = word_at(frame, slot->offset);
	}
}

// The frames go from `outermost` down in memory.
static bool tell_recorders(uint32_t gate, uint32_t id, uint32_t parent, const uint64_t *outermost, uint32_t count)
{
	uint32_t bytes = sizeof(struct stack_record) + count * sizeof(*outermost);
	bool all_know = true;
	CHANNEL_EACH_SLOT(slot, gate) {
		struct channel_write write;
		struct stack_record *record = channel_begin(&write, slot, bytes);
		all_know &= record != NULL;
		if (!record)
			continue;
		record->parent = parent;
		for (uint32_t i = 0; i < count; i++)
			record->frames[i] = *(outermost - i);
		channel_end(&write, STACK_RECORD, id, channel_ticks(), bytes);
	}
	return all_know;
}

static uint32_t number_stack(struct learner *learner, uint32_t gate)
{
	const struct unwind_result *result = &learner->unwinder.result;
	uint32_t stack = result->complete ? THREAD_STACK_ENTRY : THREAD_STACK_MISSING, left = result->frame_count - 1;
	for (uint32_t callee; left && (callee = index_find(&learner->stacks, stack, result->frames[left])); left--)
		stack = callee;
	while (left) {
		uint32_t count = MIN(left, MOST_RECORD_FRAMES);
		if (!tell_recorders(gate, learner->stacks.count, stack, &result->frames[left], count))
			return THREAD_STACK_NONE;
		while (count--)
			stack = index_add(&learner->stacks, stack, result->frames[left--]);
	}
	return stack < THREAD_STACK_FIRST ? THREAD_STACK_NONE : stack;
}

static uint32_t find_or_learn(struct learner *learner, uint32_t gate, const void *frame)
{
	if (learner->stacks.count > MOST_KEYS - UNWIND_MOST_FRAMES)
		forget_stacks(learner);
	if (learner->branches.count == MOST_KEYS || learner->check_count > MOST_CHECKS - UNWIND_MOST_DEPENDENCIES)
		forget_lessons(learner);
	struct branch branch;
	uint32_t stack = recognise(learner, frame, own_extent_reach(&learner->unwinder.extent, frame), &branch);
	if (stack)
		return stack;
	own_unwind(&learner->unwinder, frame);
	stack = number_stack(learner, gate);
	if (EXCHANGE(learner->unwinder.saw_new_code, false))
		forget_lessons(learner);
	else if (stack)
		learn(learner, frame, &branch, stack);
	return stack;
}

static __attribute__((noinline)) uint32_t capture_slowly(uint32_t gate, uint64_t audience, const void *frame)
{
	int saved_errno = errno;
	struct learner *learner = this_thread.learner = this_thread.learner ? this_thread.learner : take_learner();
	if (learner && EXCHANGE(learner->audience, audience) != audience)
		forget_stacks(learner);
	uint32_t stack = learner ? find_or_learn(learner, gate, frame) : THREAD_STACK_NONE;
	errno = saved_errno;
	return stack;
}

uint32_t stack_capture(uint32_t gate, const void *frame)
{
	if (__builtin_expect(this_thread.is_busy, 0))
		return THREAD_STACK_NONE;
	this_thread.is_busy = true;
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	const struct learner *learner = this_thread.learner;
	uint64_t audience = (uint64_t)gate << 32 | channel_epoch(__builtin_ctz(gate));
	uint32_t stack = THREAD_STACK_NONE;
	if (__builtin_expect(
	            learner && learner->audience == audience && own_extent_has(&learner->unwinder.extent, frame), 1))
		stack = recognise(learner, frame, true, &(struct branch){0});
	if (__builtin_expect(!stack, 0))
		stack = capture_slowly(gate, audience, frame);
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	this_thread.is_busy = false;
	return stack;
}
