// What stands out in a range: the busiest processes and the longest waits.
import { call, type Options } from "../api/client";
import type { Overview, Pivot, RowPath } from "../api/types";
import { splitFrame } from "../text/names";
import { formatDuration, formatValue } from "../text/values";

const EACH = 2;

export const WAITS = { table: "switches", graph: "thread_lanes", amount: "wait_ns" };

export interface Finding {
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

function busyFindings({ busy }: Overview): Finding[] {
	// A process with a sliver of the busiest one's time is no finding.
	const notable = busy.filter(({ cpu_ns: ns }) => ns * 20 > (busy[0]?.cpu_ns ?? 0));
	return notable.slice(0, EACH).map((row) => ({
		kind: "busy",
		who: formatValue(row.process, "text"),
		amount: `${formatDuration(row.cpu_ns)} CPU`,
		details: [["in", functionOf(row.function)]],
		path: row.path,
	}));
}

function waitFindings({ waits, wait_paths: paths }: Overview): Finding[] {
	const rows = waits.rows.map((row, at) => {
		const cell = (column: string) => row[waits.columns.findIndex(({ name }) => name === column)] ?? null;
		// A sleep was asked for, so a wait for another thread comes first unless it is far shorter.
		return { cell, path: paths[at] ?? [], rank: Number(cell("wait_ns")) / (cell("waker_kind") === "timer" ? 4 : 1) };
	});
	rows.sort((a, b) => b.rank - a.rank);
	return rows.slice(0, EACH).map(({ cell, path }) => ({
		kind: "wait",
		who: formatValue(cell("thread") ?? cell("process"), "text"),
		amount: `${formatValue(cell("wait_ns"), "duration")} wait`,
		details: [
			["in", functionOf(cell("place"))],
			[
				"until",
				cell("waker_kind") === "thread"
					? functionOf(cell("waker_place"))
					: formatValue(cell("waker_kind") ?? "", "text"),
			],
		],
		path,
	}));
}

export const findingsOf = (overview: Overview) => [...busyFindings(overview), ...waitFindings(overview)];

/** The row whose hottest path a table opens on. The longest waits are mostly idleness, so there a finding decides. */
export async function openingPath({ from, group }: Pivot, options: Options): Promise<RowPath> {
	if (from.table !== WAITS.table || group[0]?.column !== "process" || group[1]?.column !== "thread") return [];
	return waitFindings(await call("overview", { range: from.range }, options))[0]?.path ?? [];
}
