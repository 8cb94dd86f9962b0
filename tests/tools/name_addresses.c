// Names the hex addresses on standard input. A line of output holds one frame: its levels, the real function first,
// each as function, file and line, all separated by tabs. The first line is the detail that was reached.
//
// name_addresses [--deep] [--root DIR] [--path PATH] [--cut] BINARY      as the recorder does; BINARY may be [vdso]
// name_addresses --rename BUILD_ID [--detail N] [--symbols PATH]... PATH  as analysis does; a kept name is empty
#include <fcntl.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/vec.h"
#include "symbols/rename.h"

struct job {
	bool deep, cut;
	int root_fd;
	const char *binary;
	struct rename_subject subject;
	VEC(const char *) paths;
	VEC(uint64_t) addresses;
	struct arena arena;
	struct frame_name *results;
};

static void job_cleanup(struct job *job)
{
	vec_free(&job->paths);
	vec_free(&job->addresses);
	arena_cleanup(&job->arena);
}

static void parse_arguments(struct job *job, int argc, char **argv)
{
	static const struct option options[] = {
	        {"deep", 0, 0, 'd'},    {"cut", 0, 0, 'c'},    {"root", 1, 0, 'r'},   {"path", 1, 0, 'p'},
	        {"symbols", 1, 0, 's'}, {"rename", 1, 0, 'n'}, {"detail", 1, 0, 'l'}, {0}};
	for (int option; (option = getopt_long(argc, argv, "", options, NULL)) != -1;) {
		job->deep |= option == 'd';
		job->cut |= option == 'c';
		job->subject.finished |= option == 'l';
		if (option == 'r')
			job->root_fd = open(optarg, O_PATH | O_CLOEXEC);
		if (option == 'p')
			job->subject.path = optarg;
		if (option == 's')
			vec_push(&job->paths, optarg);
		if (option == 'n')
			job->subject.build_id = optarg;
		if (option == 'l')
			job->subject.detail = strtol(optarg, NULL, 10);
	}
	job->binary = argv[argc - 1];
	job->subject.module = basename(job->binary);
	job->subject.path = job->subject.path ? job->subject.path : job->binary;
}

static void announce(const char *module)
{
	fprintf(stderr, "downloading %s\n", module);
}

static void notify(const char *sentence)
{
	fprintf(stderr, "%s\n", sentence);
}

static bool name_as_recorder(struct job *job, const struct names_search *search, struct error *err)
{
	SCOPED(image) struct image *image = NULL;
	if (!(strcmp(job->binary, "[vdso]") ? image_open(open(job->binary, O_RDONLY | O_CLOEXEC), &image, err)
	                                    : image_open_vdso(false, &image, err)))
		return false;
	image_load_tables(image);
	struct names_subject subject = {job->subject.module, job->subject.path, *image_build_id(image), image,
	                                job->root_fd};
	SCOPED(names) struct names *names = names_open(&subject);
	if (job->cut && truncate(job->binary, 100))
		return fail_os(err, "cutting %s", job->binary);
	if (job->deep)
		names_deepen(names, search);
	names_lookup(names, job->addresses.items, job->addresses.count, &job->arena, job->results);
	job->subject.detail = names_detail(names);
	return true;
}

static bool name_as_analysis(struct job *job, const struct names_search *search, struct error *err)
{
	SCOPED(renamer) struct renamer *renamer = NULL;
	if (!renamer_open(search, &renamer, err))
		return false;
	renamer_improve(renamer, &job->subject, job->addresses.items, job->addresses.count, &job->arena, job->results);
	return true;
}

int main(int argc, char **argv)
{
	SCOPED(job) struct job job = {.root_fd = -1};
	parse_arguments(&job, argc, argv);
	for (char line[64]; fgets(line, sizeof(line), stdin);)
		vec_push(&job.addresses, strtoull(line, NULL, 16));
	job.results = arena_alloc(&job.arena, job.addresses.count * sizeof(*job.results));

	bool renaming = job.subject.build_id;
	struct names_search search = {job.paths.items, job.paths.count, renaming, announce, .on_notice = notify};
	struct error err;
	if (!(renaming ? name_as_analysis : name_as_recorder)(&job, &search, &err)) {
		fprintf(stderr, "%s\n", err.text);
		return 1;
	}
	printf("%d\n", job.subject.detail);
	for (const struct frame_name *frame = job.results; frame < job.results + job.addresses.count; frame++) {
		for (const struct location *at = frame->locations; at && at - frame->locations < frame->count; at++)
			printf("%s\t%s\t%" PRIu32 "\t", at->function, at->file ? at->file : "", at->line);
		putchar('\n');
	}
	return 0;
}
