// The nodes of a call tree as the rows of a report.
#pragma once

#include "query/tree.h"
#include "report/report.h"

// A node's function, or else what its label says. Either may be NULL.
struct string node_name(const struct model *model, const struct tree_node *node);
struct string node_module(const struct model *model, const struct tree_node *node);

// The functions of a TREE_FUNCTIONS tree, the largest first.
struct result *call_rows_flat(struct model *model, const struct tree *tree, bool by_total, size_t limit);

// Writes those functions, in the order and number that --sort and --limit ask for. Weights are times, or else counts.
bool call_rows_write_flat(const struct request *request, const struct tree *tree, bool are_times, struct output *out,
                          struct error *err);

// Marks the `limit` heaviest nodes after the root that weigh at least `least`; with each node, its parent. Free it.
bool *call_rows_choose(const struct tree *tree, size_t limit, int64_t least);

// For the query of a tree that the next function is to write.
uint32_t call_rows_finest(const struct request *request, const struct output *out);

// Writes the tree, as an outline in text and with `id` and `parent_id` otherwise.
void call_rows_write_tree(const struct request *request, const struct tree *tree, bool show_self, struct output *out);
