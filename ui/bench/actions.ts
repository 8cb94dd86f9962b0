// What a user does with a trace of CPU samples and switches, in order. Each action ends when the page is at rest.
import type { Viewer } from "../tests/browser/harness";

type Action = (viewer: Viewer) => Promise<unknown>;

const press =
	(...keys: string[]): Action =>
	(viewer) =>
		viewer.press(...keys);

const select =
	(from: number, to: number): Action =>
	async (viewer) =>
		viewer.drag(await viewer.point(viewer.graph(), from), await viewer.point(viewer.graph(), to));

const search =
	(text: string): Action =>
	async (viewer) => {
		await viewer.page.getByRole("textbox", { name: "Search" }).fill(text);
		await viewer.settle();
	};

const chooseFirstRow: Action = (viewer) => viewer.click(viewer.rows().first().getByRole("rowheader"));

async function groupByStackAlone(viewer: Viewer) {
	for (const term of ["process", "thread"])
		if (await viewer.heading(term).count()) await viewer.heading(term).press("Delete");
	await viewer.settle();
}

async function showEveryGraph(viewer: Viewer) {
	const folded = viewer.page.locator(".explorer [aria-expanded=false]");
	while (await folded.count()) await viewer.click(folded.first());
	await viewer.press("n");
	for (const card of await viewer.page.locator(".card:not(.shown)").elementHandles()) await card.click();
	await viewer.settle();
}

/** Those without a name only lead to the next. */
export const actions: [name: string, run: Action][] = [
	["select a stretch", select(0.2, 0.8)],
	["clear it", press("Escape")],
	["choose a row", chooseFirstRow],
	["filter to it", press("f")],
	["", press("u", "Escape")],
	["search the table", search("function17")],
	["", press("/", "Escape", "Escape")],
	["flame graph", press("2")],
	["search it", search("function17")],
	["", press("/", "Escape")],
	["invert it", press("i")],
	["", press("i")],
	["callers and callees", press("3")],
	["source lines", press("4")],
	["", press("1", "Shift+H")],
	["pivot by stack", groupByStackAlone],
	["hottest path", press("h")],
	["expand a row", press("ArrowLeft", "ArrowLeft", "ArrowRight")],
	["sort", (viewer) => viewer.click(viewer.heading("count"))],
	["copy", press("1", "Home", "Control+c")],
	["invert the table", press("i")],
	["its hottest path", press("h")],
	["", press("i", "Escape")],
	["filter by SQL", (viewer) => viewer.enter("SQL condition", "cpu = 1")],
	["", press("u")],
	["export CSV", (viewer) => viewer.download(() => viewer.command("save as csv"))],
	["", select(0.1, 0.4)],
	["", press("b")],
	["compare", select(0.6, 0.9)],
	["as a flame graph", (viewer) => viewer.click(viewer.page.getByRole("button", { name: "As a flame graph" }))],
	["", press("Escape")],
	["SQL", press("5")],
	["", press("Escape", "1")],
	["Waits tab", press("]")],
	["click a lane", async (viewer) => viewer.click(viewer.graph(), { position: { x: 700, y: 9 } })],
	["", press("Escape")],
	["why", press("y")],
	["", press("Escape")],
	["flame graph of waits", press("2")],
	["", press("1")],
	["every graph", showEveryGraph],
	["zoom them all", press("w")],
];
