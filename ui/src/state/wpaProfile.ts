// A .wpaProfile as a view. The server reads the file, and says how each of its graphs is laid out.
import { call } from "../api/client";
import type { Table, WpaGraph } from "../api/types";
import { readable } from "../text/names";
import { columnType, parseTerm, usualTerm } from "../text/terms";
import { newTab, viewOf } from "./defaults";
import { chartOf, newPanel } from "./panels";
import { findTable } from "./trace";
import { MOST_PANELS, MOST_TABS, type Chart, type Panel, type Tab, type View } from "./view";

// In hex, this fits in one request.
const MOST_PROFILE_BYTES = 2_000_000;
const MOST_NAME_LENGTH = 200;
const MOST_NOTES = 12;

export interface OpenedProfile {
	/** Null if the profile shows nothing that we have. */
	view: View | null;
	leftOut: string[];
}

const unique = <T>(items: T[]) => [...new Set(items)];

function chartFor(table: Table, graph: WpaGraph, graphed: string | undefined): Chart | null {
	const alike = table.graphs.filter(({ kind }) => kind === graph.chart);
	const declared = alike.find(({ group }) => group[0] === graph.group[0]) ?? alike[0] ?? table.graphs[0];
	if (!graph.chart || !declared) return null;
	if (!graphed || graph.chart === "spans") return chartOf(declared);
	const group = graph.group.filter((column) => columnType(table.columns, column) !== "stack").slice(0, 1);
	const measure = graphed.replace(/^peak\(/, "level(").replace(/^distinct\(.*/, "count");
	return { name: declared.name, kind: graph.chart, group, measures: [measure], where: null };
}

function panelFor(graph: WpaGraph): Panel[] {
	const table = findTable(graph.table);
	if (!table) return [];
	const group = unique(graph.group);
	const spell = (term: string) => (group.length ? usualTerm(table.columns, term) : term);
	const show = unique(graph.show.map(spell)).filter((term) => !group.includes(term));
	const measure = graph.graphed ? usualTerm(table.columns, graph.graphed) : undefined;
	const chart = chartFor(table, graph, measure);
	const graphed = show.filter((term) => chart?.measures.includes(term) && parseTerm(term).aggregate);
	const by = [graph.sort ?? "", spell(graph.sort ?? "")].find((term) => [...group, ...show].includes(term));
	return [
		{
			...newPanel(table, undefined),
			title: graph.title.slice(0, MOST_NAME_LENGTH),
			chart,
			group,
			show: show.filter((term) => !graphed.includes(term)),
			graphed,
			sort: by ? { by, descending: graph.descending } : null,
			presetWhere: null,
			where: graph.where ?? "",
		},
	];
}

function tabFor(graphs: WpaGraph[]): Tab {
	const name = graphs[0]?.tab_name.slice(0, MOST_NAME_LENGTH) ?? "";
	const tab = newTab(name === "" ? "Analysis" : name, graphs.slice(0, MOST_PANELS).flatMap(panelFor));
	return { ...tab, mode: graphs[0]?.flame ? "flame" : "table" };
}

async function hexOf(file: File): Promise<string> {
	if (file.size > MOST_PROFILE_BYTES)
		throw new Error(`${readable(file.name)} is over 2 MB: open it with wholetrace view --profile.`);
	return Array.from(new Uint8Array(await file.arrayBuffer()), (byte) => byte.toString(16).padStart(2, "0")).join("");
}

/** Without a file, the profile that the viewer was started with, if any. */
export async function openProfile(file?: File): Promise<OpenedProfile> {
	const request = file ? { name: file.name, hex: await hexOf(file) } : {};
	const { graphs, notes } = await call("wpa_profile", request, { urgency: "graph" });
	const ids = unique(graphs.map(({ tab }) => tab));
	const tabs = ids.slice(0, MOST_TABS).map((id) => tabFor(graphs.filter(({ tab }) => tab === id)));
	const shown = tabs.reduce((count, tab) => count + tab.panels.length, 0);
	const leftOut = notes.slice(0, MOST_NOTES);
	if (notes.length > MOST_NOTES) leftOut.push("more is left out, which view --profile prints");
	if (shown < graphs.length) leftOut.push(`${graphs.length - shown} graphs did not fit`);
	return { view: tabs.length ? viewOf(tabs) : null, leftOut: leftOut.map(readable) };
}
