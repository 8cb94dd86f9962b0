// What stands out in a range: the busiest processes and the longest waits.
import { call, type Options } from "../api/client";
import type { Overview, Pivot, RowPath, Value } from "../api/types";
import { splitFrame } from "../text/names";
import { formatDuration, formatValue } from "../text/values";

const EACH = 2;

export const WAITS = { table: "switches", graph: "thread_lanes", amount: "wait_ns" };

export interface Highlight {
	kind: "busy" | "wait";
	who: string;
	amount: string;
	details: [word: string, text: string][];
	/** Its row in the built-in panel of its kind. */
	path: RowPath;
}

/** The function of a frame, or of a place such as "draw → lock". */
const functionOf = (label: unknown) =>
	typeof label === "string" ? formatValue(splitFrame(label).name.split(" → ")[0], "text") : "";

function busyHighlights({ busy }: Overview): Highlight[] {
	// A process with a sliver of the busiest one's time is no highlight.
	const notable = busy.filter(({ cpu_ns: ns }) => ns * 20 > (busy[0]?.cpu_ns ?? 0));
	return notable.slice(0, EACH).map((row) => ({
		kind: "busy",
		who: formatValue(row.process, "text"),
		amount: `${formatDuration(row.cpu_ns)} CPU`,
		details: [["in", functionOf(row.function)]],
		path: row.path,
	}));
}

function wakerOf(cell: (column: string) => Value): string {
	const waker = formatValue(cell("waker_thread") ?? cell("waker_kind") ?? "", "text");
	const place = cell("waker_kind") === "thread" ? functionOf(cell("waker_place")) : "";
	return [waker, place].filter(Boolean).join(" · ");
}

function waitHighlights({ waits, wait_paths: paths }: Overview): Highlight[] {
	const rows = waits.rows.slice(0, EACH).map((row, at) => {
		const cell = (column: string) => row[waits.columns.findIndex(({ name }) => name === column)] ?? null;
		return { cell, path: paths[at] ?? [], slept: Number(cell("waker_kind") === "timer") };
	});
	// A sleep was asked for, so it comes after a wait that was not.
	rows.sort((a, b) => a.slept - b.slept);
	return rows.map(({ cell, path }) => ({
		kind: "wait",
		who: formatValue(cell("thread") ?? cell("process"), "text"),
		amount: `${formatValue(cell("wait_ns"), "duration")} wait`,
		details: [
			["in", functionOf(cell("place"))],
			["for", wakerOf(cell)],
		],
		path,
	}));
}

export const highlightsOf = (overview: Overview) => [...busyHighlights(overview), ...waitHighlights(overview)];

// Finding it reads every wait, so it is done once, not at each zoom.
let notableWait: RowPath | undefined;

/** The row whose hottest path a table opens on. The longest waits are mostly idleness, so there a highlight decides. */
export async function openingPath({ from, group }: Pivot, options: Options): Promise<RowPath> {
	if (from.table !== WAITS.table || group[0]?.column !== "process" || group[1]?.column !== "thread") return [];
	notableWait ??= waitHighlights(await call("overview", {}, options))[0]?.path ?? [];
	return notableWait;
}
