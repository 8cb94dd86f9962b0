// Pieces of the pages in docs/.
#pragma once

#include "cli/help.h"

// The title, under a note that the page is not to be edited. `origin` says where its text is.
void markdown_begin(struct buffer *page, const char *title, const char *origin);

// Wraps text that is Markdown already.
void markdown_add_paragraph(struct buffer *page, const char *text);

// These take plain text. The second is for a table's cell.
void markdown_add_text(struct buffer *page, const char *text);
void markdown_add_code(struct buffer *page, const char *code);

void markdown_add_help(struct buffer *page, const struct help *help);
