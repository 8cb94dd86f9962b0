// Arbitrary events, which may contradict each other: every thread's path must still end, and cover its time.
#include <fcntl.h>

#include "report/causes_search.h"
#include "report/causes_text.h"
#include "report/path_flame.h"
#include "support/fuzz_model.h"
#include "support/unit.h"

enum {
	MOST_THREADS = 8
};

static void note_in_flame(void *flame, const struct stretch *stretch)
{
	path_flame_note(flame, stretch);
}

static void explain(struct model *model, const struct evidence *evidence, const struct question *question,
                    unsigned parts)
{
	SCOPED(causes) struct causes causes = {model};
	causes_search(evidence, question, parts, &causes);
	SCOPED(path_flame) struct path_flame flame;
	path_flame_init(&flame, model);
	path_walk(evidence, question, note_in_flame, &flame);
	path_flame_finish(&flame, FLAME_FINEST_SHARE);
	if (causes.elapsed_ns != question_elapsed_ns(question) || causes.elapsed_ns != flame.boxes.items->weight)
		abort();
	SCOPED(fd) int fd = open("/dev/null", O_WRONLY | O_CLOEXEC);
	SCOPED(output) struct output out = {fd, FORMAT_TEXT, 40, true};
	causes_write(&causes, (struct causes_style){question->items->thread, 0, parts > 1}, &out);
	result_free(causes_list(&causes, SIZE_MAX));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	SCOPED(model) struct model *model = fuzz_model(data, size);
	SCOPED(evidence) struct evidence *evidence = NULL;
	struct error err;
	if (!model || !evidence_gather(model, &evidence, &err))
		return 0;
	for (uint32_t thread = 0; thread < MIN(model->threads.count, MOST_THREADS); thread++) {
		SCOPED(vec) struct question question = {0};
		question_add_thread(&question, model, thread, size & 1, (struct range){0});
		if (question.count)
			explain(model, evidence, &question, 1 + size % 3);
	}
	return 0;
}
