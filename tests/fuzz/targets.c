// The plans of the sources function, usdt and variable for an edited library; and the same input as what users type.
#include "support/unit.h"

#include "record/uprobes/study.h"
#include "support/edited_library.h"
#include "symbols/name_pattern.h"
#include "symbols/usdt_notes.h"

#define SOURCE \
	"#include <sys/sdt.h>\n struct A { long a; }; struct B : A { int b : 3; enum { C } c; union { float d[2][2]; }; " \
	"B *e; } v; void g(int); __attribute__((noipa)) void h(int n) { STAP_PROBE3(p, q, n, v.a, 1); if (n) g(n); } " \
	"void f(int n) { static int s; try { g(s++); } catch (int) { } h(n); }"

static void study_library(const struct target_kind *kind, const char *word, struct cursor edits)
{
	SCOPED(wishes) struct wishes wishes = {0};
	vec_push(&wishes, (struct listed_wish){0});
	if (!wish_parse(word, &wishes.items->wish, &(struct error){0}))
		return;
	SCOPED(study) struct study study = {&wishes, {mem_strdup("/library"), edited_library(SOURCE, edits), -1}, true};
	if (!study_open(&study))
		return;
	SCOPED(offers) struct offers offers = {0};
	kind->list(&study, &(struct wish){.name = "*"}, &offers);
	struct plan *plan = kind->plan(&study);
	if (plan)
		kind->free_plan(plan);
	if (!edits.left && !offers.all.count)
		abort();
}

static void take_as_text(const char *text)
{
	SCOPED(mem) char *usdt = mem_printf("usdt:%s", text);
	SCOPED(mem) char *variable = mem_printf("variable:v%s", text);
	struct operand operands[USDT_MOST_ARGUMENTS];
	wish_check(usdt, &(struct error){0});
	study_library(&variable_kind, variable, (struct cursor){0});
	usdt_note_operands(&(struct usdt_note){.arguments = text}, &(struct data_symbols){0}, operands);
	name_matches("a::b", text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cursor edits = cursor_over(data, size);
	study_library(&function_kind, "function:*", edits);
	study_library(&usdt_kind, "usdt:*(a:str)", edits);
	study_library(&variable_kind, size % 2 ? "variable:v" : "variable:v.e->d[1]", edits);
	SCOPED(mem) char *text = mem_printf("%.*s", (int)size, size ? (const char *)data : "");
	take_as_text(text);
	return 0;
}
