// Arbitrary events, through the writer, to every column of every table.
#include "query/tree.h"
#include "support/answers.h"
#include "support/fuzz_model.h"

static void query_table(struct model *model, const struct table_decl *decl, struct range range)
{
	struct selection from = {decl->name, range};
	free(pivot_answer(model, &(struct pivot){from, decl->view.group, decl->view.measures}));
	free(pivot_answer(model, &(struct pivot){from, .sort = decl->view.listed}));
	free(pivot_answer(model, &(struct pivot){from, "*"}));
	for (enum tree_shape shape = 0; shape <= TREE_FUNCTIONS; shape++) {
		SCOPED(tree) struct tree *tree = NULL;
		struct error err;
		tree_build(model, &(struct tree_query){from, .group = "pid", .shape = shape, "[unknown]"}, &tree, &err);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	SCOPED(model) struct model *model = fuzz_model(data, size);
	for (size_t i = 0; model && i < table_decl_count; i++)
		query_table(model, table_decls[i], model->options.range);
	return 0;
}
