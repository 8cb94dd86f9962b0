// Making panels from the server's declarations, and the requests that a panel stands for.
import { wire } from "../api/client";
import type { Filter, Graph, Group, Pivot, Preset, Selection, Source, Table } from "../api/types";
import { columnTitle } from "../text/names";
import { columnType, isAdditive, parseTerm, termTitle, usualTerm } from "../text/terms";
import { isQuantity } from "../text/values";
import { clamp, type Range } from "../time/range";
import { edition, tableOf } from "./trace";
import { LANE_PX, type Chart, type Panel } from "./view";

export type Layout = Pick<Panel, "group" | "show" | "graphed">;

let lastId = 0;
export const newId = () => ++lastId;

const MOST_SPREAD_FIELDS = 8;

/** A few fields are shown each in its own column; many stay together as JSON. */
function spreadFields(table: Table, terms: string[]) {
	const fields = table.columns.filter(({ field }) => field).map(({ name }) => name);
	const fit = fields.length > 0 && fields.length <= MOST_SPREAD_FIELDS;
	return terms.flatMap((term) => (term === "fields" && fit ? fields : [term]));
}

/** Whether it draws every row by itself. */
export const isPlotted = ({ kind }: Pick<Chart, "kind">) => kind === "scatter" || kind === "lengths";

function presetFields(table: Table, preset: Preset | undefined) {
	const group = preset?.group ?? [];
	const spell = (term: string) => (group.length ? usualTerm(table.columns, term) : term);
	const graphed = preset?.graphed ? [spell(preset.graphed)] : [];
	const show = spreadFields(table, preset?.show ?? table.listed)
		.map(spell)
		.filter((term) => !graphed.includes(term));
	return { group, show, graphed, presetWhere: preset?.where ?? null, sort: null, inverted: [], open: [] };
}

export function chartOf({ name, kind, group, measure, where }: Graph): Chart {
	return { name, kind, group, measures: measure ? [measure] : [], where };
}

/** A declared title such as "By process" leans on its table's. */
export const graphTitle = (table: Table, graph: Graph | undefined) =>
	!graph ? table.title : graph.title.replace(/^By /, `${table.title} by `);

export function newPanel(table: Table, graph: Graph | undefined): Panel {
	return {
		id: newId(),
		table: table.name,
		title: graphTitle(table, graph),
		height: LANE_PX * clamp(Math.floor(innerHeight / (graph?.kind === "spans" ? 95 : 115)), 5, 16),
		folded: false,
		chart: graph ? chartOf(graph) : null,
		hidden: [],
		laneSearch: "",
		...presetFields(table, table.presets[graph?.preset ?? 0]),
		open: null,
		widths: {},
		where: "",
		filters: [],
		stack: null,
		function: null,
		flameZoom: [],
	};
}

const sameList = (a: string[], b: string[]) => a.join() === b.join();

const firstKey = (table: Table, layout: Layout) =>
	layout.group.filter((column) => columnType(table.columns, column) !== "stack").slice(0, 1);

/** Changes the columns, and makes the graph follow: its series are the first grouping, its measures the graphed. */
export function withLayout(panel: Panel, layout: Layout): Panel {
	const table = tableOf(panel);
	const terms = [...layout.group, ...layout.show, ...layout.graphed];
	const kept = (panel.open ?? []).map((path) => (sameList(panel.group, layout.group) ? path : path.slice(0, 1)));
	const open = panel.group[0] === layout.group[0] ? kept : [];
	const next = { ...panel, ...layout, open, sort: panel.sort && terms.includes(panel.sort.by) ? panel.sort : null };

	const regrouped = !sameList(firstKey(table, panel), firstKey(table, layout));
	const remeasured = !sameList(panel.graphed, layout.graphed);
	const old = panel.chart;
	if (!old || !(remeasured || (regrouped && old.kind !== "spans"))) return next;
	if (old.kind === "spans" && !layout.graphed.length) return next;

	const group = regrouped || old.kind === "spans" ? firstKey(table, layout) : old.group;
	const measures = remeasured ? layout.graphed : old.measures;
	const kind = old.kind === "spans" || (remeasured && isPlotted(old)) ? "areas" : old.kind;
	const subject = measures.map((term) => termTitle(term)).join(", ") || table.title;
	const title = group.length ? `${subject} by ${columnTitle(group[0] ?? "")}` : subject;
	return { ...next, title: title.slice(0, 200), hidden: [], chart: { ...old, kind, group, measures } };
}

/** A preset that a graph was declared with brings that graph back, unless the panel shows lanes. */
export function withPreset(panel: Panel, index: number): Panel {
	const table = tableOf(panel);
	const fields = presetFields(table, table.presets[index]);
	if (panel.chart?.kind === "spans" || !fields.graphed.length) return { ...panel, ...fields };
	const graph = table.graphs.find((candidate) => candidate.preset === index && candidate.kind !== "spans");
	if (!graph) return { ...withLayout(panel, fields), ...fields };
	return { ...panel, ...fields, title: graphTitle(table, graph), chart: chartOf(graph), hidden: [] };
}

export function presetOf(panel: Panel): Preset | undefined {
	const table = tableOf(panel);
	return table.presets.find((preset) => {
		const fields = presetFields(table, preset);
		const parts = ["group", "show", "graphed"] as const;
		return fields.presetWhere === panel.presetWhere && parts.every((part) => sameList(fields[part], panel[part]));
	});
}

function source(panel: Panel, declared: string | null): Source {
	const conditions = [declared, panel.where.trim()].filter(Boolean);
	const where =
		conditions.length > 1 ? conditions.map((condition) => `(${condition ?? ""})`).join(" AND ") : conditions[0];
	return {
		table: panel.table,
		where: where ?? undefined,
		filters: panel.filters.map(({ filter }) => filter),
		edition: panel.table === "regions" ? edition.value : undefined,
	};
}

export const chartSource = (panel: Panel) => source(panel, panel.chart?.where ?? null);

export const tableSource = (panel: Panel) => source(panel, panel.presetWhere);

export const narrowed = <S extends Source>(from: S, filter: Filter): S => ({
	...from,
	filters: [...(from.filters ?? []), filter],
});

export const selectionOf = (panel: Panel, range: Range | null): Selection => ({
	...tableSource(panel),
	range: range ? wire(range) : undefined,
});

export const termsOf = (layout: Layout) => [...layout.show, ...layout.graphed];

/** The term that says how heavy a row is: it orders rows, and sizes flame graphs. */
export function mainTerm(panel: Panel): string {
	const table = tableOf(panel);
	const term = [panel.sort?.by ?? "", ...panel.graphed, ...panel.show.filter((other) => other !== "count")].find(
		isAdditive,
	);
	return term ?? (table.weight && !panel.show.includes("count") ? `sum(${table.weight})` : "count");
}

/** The column that the main term adds up; null if it counts. */
export function weightOf(panel: Panel): string | null {
	const { aggregate, column } = parseTerm(mainTerm(panel));
	return aggregate === "sum" && isQuantity(columnType(tableOf(panel).columns, column)) ? column : null;
}

export function sortOf(panel: Panel): Panel["sort"] {
	if (panel.sort || !panel.group.length) return panel.sort;
	return termsOf(panel).includes(mainTerm(panel)) ? { by: mainTerm(panel), descending: true } : null;
}

export const groupOf = (panel: Panel, column: string): Group =>
	panel.inverted.includes(column) ? { column, shape: "inverted" } : { column };

export function pivotOf(panel: Panel, range: Range | null): Pivot {
	const sort = sortOf(panel);
	return {
		from: selectionOf(panel, range),
		group: panel.group.map((column) => groupOf(panel, column)),
		show: termsOf(panel),
		sort: sort ? `${sort.by} ${sort.descending ? "desc" : "asc"}` : undefined,
	};
}

export const stackColumns = (panel: Panel) =>
	tableOf(panel)
		.columns.filter((column) => column.type === "stack")
		.map((column) => column.name);

/** The stack column that the flame graph, the callers and the source lines are of. */
export function stackOf(panel: Panel): string | undefined {
	const all = stackColumns(panel);
	return [panel.stack ?? "", ...panel.group, ...all].find((column) => all.includes(column));
}
