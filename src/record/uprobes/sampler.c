#include "record/uprobes/sampler.h"

#include <bpf/bpf.h>
#include <pthread.h>
#include <sys/prctl.h>

#include "base/units.h"
#include "record/clock.h"
#include "record/job.h"

// A stall is a loss if it is longer than both.
#define NOTABLE_STALL_NS (50 * NS_PER_MS)
#define NOTABLE_STALL_PERIODS 10

// A reading that takes longer was waiting, not working.
#define SLOW_READING_NS (10 * NS_PER_US)

struct sampled_files {
	struct sampled_file **items;
	size_t count, capacity;
};

struct sampler {
	int program_fd;
	struct job *job;
	atomic_uint_least64_t reading_count;
	struct sampled_files files; // the thread's own
	int64_t stalled_ns;

	pthread_mutex_t lock;
	pthread_cond_t has_news;
	struct sampled_files arrived;
	bool is_ending;
};

enum outcome {
	READ,
	UNREADABLE,
	PROGRAM_GONE
};

// Unlike process_vm_readv, the descriptor stays with one run of one program, and never waits for that program to handle
// a fault.
static enum outcome read_memory(const struct sampled_file *file, uint64_t address, void *bytes, size_t size)
{
	ssize_t got = pread(file->memory_fd, bytes, size, (off_t)address);
	return got == (ssize_t)size ? READ : got ? UNREADABLE : PROGRAM_GONE;
}

static enum outcome read_variable(const struct sampled_file *file, const struct variable *variable,
                                  struct variable_value *value_out)
{
	uint64_t address = variable->offsets[0];
	for (size_t i = 1; i <= variable->pointer_count; i++) {
		uint64_t pointer = 0;
		enum outcome outcome = read_memory(file, address, &pointer, variable->pointer_bytes);
		if (outcome != READ || !pointer)
			return outcome == READ ? UNREADABLE : outcome;
		address = pointer + variable->offsets[i];
	}
	uint8_t bytes[VARIABLE_MOST_BYTES];
	enum outcome outcome = read_memory(file, address, bytes, variable->size_bytes);
	if (outcome == READ)
		*value_out = variable_decode(variable, bytes);
	return outcome;
}

// Nothing tells the recorder that a library was closed, and other data may come to lie where its variables were.
static enum outcome check_landmark(const struct sampled_file *file)
{
	uint8_t bytes[LANDMARK_BYTES];
	enum outcome outcome = read_memory(file, file->landmark_address, bytes, sizeof(bytes));
	return outcome == READ && memcmp(bytes, file->landmark, sizeof(bytes)) != 0 ? UNREADABLE : outcome;
}

static bool report(const struct sampler *sampler, uint64_t kind, uint64_t watch, int64_t bits)
{
	uint64_t arguments[] = {kind, watch, bits};
	LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = arguments, .ctx_size_in = sizeof(arguments));
	return !bpf_prog_test_run_opts(sampler->program_fd, &run) && run.retval;
}

static bool is_news(const struct sampled_variable *sampled, struct variable_value value)
{
	return !sampled->is_reported || value.kind != sampled->value.kind || value.integer != sampled->value.integer;
}

static void sample(struct sampler *sampler, const struct sampled_file *file, struct sampled_variable *sampled)
{
	struct variable_value value = {0};
	enum outcome outcome = read_variable(file, &sampled->variable, &value);
	atomic_fetch_add_explicit(&sampler->reading_count, 1, memory_order_relaxed);
	if (outcome == READ && is_news(sampled, value) && (outcome = check_landmark(file)) != READ)
		value = (struct variable_value){0};
	if (outcome != PROGRAM_GONE && is_news(sampled, value)) {
		sampled->value = value;
		sampled->is_reported = report(sampler, value.kind, sampled->watch, value.integer);
	}
}

// Returns when the next is due. All of one rate are read together.
static int64_t sample_due(struct sampler *sampler, struct sampled_file *file, int64_t now_ns)
{
	int64_t next_ns = INT64_MAX;
	VEC_FOR(sampled, &file->variables) {
		int64_t late_ns = now_ns - sampled->due_ns;
		if (sampled->due_ns && late_ns > MAX(NOTABLE_STALL_NS, NOTABLE_STALL_PERIODS * sampled->period_ns))
			sampler->stalled_ns = MAX(sampler->stalled_ns, late_ns);
		if (late_ns >= 0) {
			sample(sampler, file, sampled);
			sampled->due_ns = now_ns - now_ns % sampled->period_ns + sampled->period_ns;
		}
		next_ns = MIN(next_ns, sampled->due_ns);
	}
	return next_ns;
}

static void file_free(struct sampled_file *file)
{
	close(file->memory_fd);
	vec_free(&file->variables);
	free(file);
}

// Returns when to go on. However many variables there are, the thread rests for as long as it has worked.
static int64_t run_round(struct sampler *sampler)
{
	int64_t now_ns = clock_ns(CLOCK_MONOTONIC), next_ns = now_ns + NS_PER_S;
	uint64_t count_before = sampler->reading_count;
	size_t kept = 0;
	VEC_FOR(file, &sampler->files) {
		if ((*file)->is_dropped) {
			file_free(*file);
			continue;
		}
		sampler->files.items[kept++] = *file;
		int64_t due_ns = sample_due(sampler, *file, now_ns);
		next_ns = MIN(next_ns, due_ns);
	}
	sampler->files.count = kept;
	if (sampler->stalled_ns)
		report(sampler, READING_MISSED, 0, EXCHANGE(sampler->stalled_ns, 0));
	int64_t done_ns = clock_ns(CLOCK_MONOTONIC);
	int64_t most_work_ns = (int64_t)(sampler->reading_count - count_before) * SLOW_READING_NS;
	return MAX(next_ns, done_ns + MIN(done_ns - now_ns, most_work_ns));
}

// False at the end.
static bool await_round(struct sampler *sampler, int64_t until_ns)
{
	struct timespec until = timespec_of(until_ns);
	pthread_mutex_lock(&sampler->lock);
	if (!sampler->arrived.count && !sampler->is_ending)
		pthread_cond_clockwait(&sampler->has_news, &sampler->lock, CLOCK_MONOTONIC, &until);
	VEC_FOR(file, &sampler->arrived)
		vec_push(&sampler->files, *file);
	sampler->arrived.count = 0;
	bool goes_on = !sampler->is_ending;
	pthread_mutex_unlock(&sampler->lock);
	return goes_on;
}

static void run(void *context)
{
	// On a busy machine an ordinary thread waits out others' turns, which last for many periods.
	pthread_setschedparam(pthread_self(), SCHED_FIFO, &(struct sched_param){1});
	prctl(PR_SET_TIMERSLACK, 1);
	for (int64_t until_ns = 0; await_round(context, until_ns);)
		until_ns = run_round(context);
}

bool sampler_start(int program_fd, struct sampler **sampler_out, struct error *err)
{
	SCOPED(mem) struct sampler *sampler = mem_alloc(sizeof(*sampler));
	*sampler =
	        (struct sampler){program_fd, .lock = PTHREAD_MUTEX_INITIALIZER, .has_news = PTHREAD_COND_INITIALIZER};
	if (!(sampler->job = job_try_start(run, sampler)))
		return fail_os(err, "starting the thread that reads variables");
	*sampler_out = MOVE(sampler);
	return true;
}

void sampler_add(struct sampler *sampler, struct sampled_file *file)
{
	pthread_mutex_lock(&sampler->lock);
	vec_push(&sampler->arrived, file);
	pthread_cond_signal(&sampler->has_news);
	pthread_mutex_unlock(&sampler->lock);
}

uint64_t sampler_reading_count(const struct sampler *sampler)
{
	return sampler->reading_count;
}

void sampler_free(struct sampler *sampler)
{
	pthread_mutex_lock(&sampler->lock);
	sampler->is_ending = true;
	pthread_cond_signal(&sampler->has_news);
	pthread_mutex_unlock(&sampler->lock);
	if (!job_wait(&sampler->job, 5 * NS_PER_S))
		return;
	VEC_FOR(file, &sampler->files)
		file_free(*file);
	vec_free(&sampler->files);
	vec_free(&sampler->arrived);
	free(sampler);
}
