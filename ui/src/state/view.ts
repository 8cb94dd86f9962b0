// A view: everything about the page that is worth keeping. It is plain data, and this is also its file format.
import * as v from "valibot";

export const MOST_VIEW_BYTES = 1 << 20;
export const MOST_TABS = 50;
export const MOST_PANELS = 50;
export const LANE_PX = 18;
export const PANEL_PX = { least: 40, most: 1200 };

const name = v.pipe(v.string(), v.maxLength(200));
const list = <T extends v.GenericSchema>(item: T, most: number) => v.pipe(v.array(item), v.maxLength(most));
const within = (least: number, most: number) => v.pipe(v.number(), v.minValue(least), v.maxValue(most));
const index = v.pipe(v.number(), v.safeInteger(), v.minValue(0));
const paths = v.array(v.array(v.string()));

const range = v.pipe(
	v.object({ start: index, end: index }),
	v.check(({ start, end }) => start < end, "a range must end after it starts"),
);

const filter = v.union([
	v.object({ keep: paths }),
	v.object({ drop: paths }),
	v.object({ contains: v.string(), columns: list(name, 64) }),
]);

const chart = v.object({
	/** The declared graph that it began as. */
	name,
	kind: v.picklist(["lines", "areas", "bars", "spans", "scatter", "lengths"]),
	group: list(name, 64),
	measures: list(name, 64),
	where: v.nullable(v.string()),
});

/** A graph and the pivot table that goes with it. */
const panel = v.object({
	id: index,
	table: name,
	title: name,
	height: within(PANEL_PX.least, PANEL_PX.most),
	folded: v.boolean(),
	chart: v.nullable(chart),
	hidden: paths,
	laneSearch: v.string(),

	group: list(name, 64),
	show: list(name, 64),
	graphed: list(name, 64),
	inverted: list(name, 64),
	sort: v.nullable(v.object({ by: name, descending: v.boolean() })),
	widths: v.record(name, within(40, 4000)),
	/** The preset's condition, which the graph does not share. */
	presetWhere: v.nullable(v.string()),
	where: v.string(),
	filters: list(v.object({ label: v.string(), filter }), 1000),
	/** The deepest open rows; null opens the hottest path. */
	open: v.nullable(paths),

	stack: v.nullable(name),
	function: v.nullable(v.string()),
	flameZoom: v.array(v.string()),
});

const tab = v.object({
	id: index,
	name,
	/** What the graphs show; null for the whole trace. */
	window: v.nullable(range),
	selection: v.nullable(range),
	panels: list(panel, MOST_PANELS),
	activePanel: index,
	/** The chosen rows of the active panel, whose times the graphs highlight. */
	chosen: v.array(v.object({ path: v.array(v.string()), label: v.string() })),
	mode: v.picklist(["table", "flame", "callers", "source", "compare", "sql"]),
	sql: v.string(),
});

const view = v.object({
	wholetrace_view: v.literal(1),
	tabs: v.pipe(list(tab, MOST_TABS), v.minLength(1)),
	activeTab: index,
	explorer: v.boolean(),
	/** The graphs' share of the height. */
	split: within(0, 1),
	/** The texts that define regions. */
	regions: v.optional(list(v.string(), 1000)),
});

export type Chart = v.InferOutput<typeof chart>;
export type Panel = v.InferOutput<typeof panel>;
export type Tab = v.InferOutput<typeof tab>;
export type View = v.InferOutput<typeof view>;
export type Chosen = Tab["chosen"][number];

/** Fails with a reason that can follow "cannot be opened: ". */
export function parseView(text: string): View {
	let data: unknown;
	try {
		data = JSON.parse(text.replace(/^\ufeff/, ""));
	} catch {
		throw new Error("it is not JSON, so it is not a saved view");
	}
	if (!v.is(v.object({ wholetrace_view: v.number() }), data)) throw new Error("it is not a saved view");
	if (data.wholetrace_view !== 1) throw new Error("it was saved by another version of wholetrace");
	const result = v.safeParse(view, data, { abortEarly: true });
	if (result.success) return result.output;
	const [issue] = result.issues;
	throw new Error(`${v.getDotPath(issue) ?? "the view"} is wrong (${issue.message.slice(0, 200)})`);
}
