// What can be done with chosen rows, wherever they were chosen.
import type { ColumnType, PivotRow } from "../api/types";
import type { Handlers } from "../commands/registry";
import { commandItem } from "../commands/registry";
import { addFilter, choose, chosen } from "../state/store";
import type { Chosen, Panel } from "../state/view";
import { readable, splitFrame } from "../text/names";
import { copyTable } from "../text/transfer";
import { formatValue, plural } from "../text/values";
import type { MenuEntry } from "../widgets/Menu";
import { isFrame } from "./Cells";
import { pathOf, samePath } from "./tree";
import type { KnownLine } from "./TreeGrid";
import type { PivotState } from "./usePivot";

export function rowLabel(row: PivotRow, type: ColumnType = "any"): string {
	if (row.kind === "event") return "one event";
	if (row.kind === "self" && row.label === null) return "[self]";
	return isFrame(row)
		? readable(splitFrame(row.label).name)
		: row.label === null
			? "unknown"
			: formatValue(row.label, type);
}

const toChosen = (line: KnownLine): Chosen => ({ path: pathOf(line), label: rowLabel(line.row) });

export function chooseLines(line: KnownLine, lines: KnownLine[] | "toggle") {
	const others = chosen.peek().filter(({ path }) => !samePath(path, pathOf(line)));
	if (lines !== "toggle") choose(lines.map(toChosen));
	else choose(others.length < chosen.peek().length ? others : [...others, toChosen(line)]);
}

export function filterCommands(panel: Panel): Handlers {
	const rows = chosen.value;
	const paths = rows.map(({ path }) => path);
	const label = rows.length > 2 ? plural(rows.length, "row") : rows.map((row) => row.label).join(", ");
	return {
		filterTo: { enabled: rows.length > 0, run: () => addFilter(panel, { label, filter: { keep: paths } }) },
		filterOut: { enabled: rows.length > 0, run: () => addFilter(panel, { label, filter: { drop: paths } }) },
	};
}

/** `heading` has no entry for the tree if there is none. */
export function copyRows({ outline, stale }: PivotState, heading: string[], termCount: number) {
	// The rows on show are then those of the last range or layout.
	if (stale || !outline) throw new Error("Nothing was copied, as the table is still being added up.");
	const numbers = chosen.peek().map(({ path }) => outline.numberOf(path));
	const lines = numbers.sort((a, b) => a - b).flatMap((number) => outline.line(number) ?? []);
	const cells = lines.map(({ row }) => [
		...(heading.length > termCount ? [row?.label ?? null] : []),
		...(row?.values.slice(0, termCount) ?? []),
	]);
	return copyTable(heading, cells);
}

export const rowMenu = (): MenuEntry[] => [
	...(["filterTo", "filterOut"] as const).map(commandItem),
	"",
	...(["hottest", "callers", "source", "invert"] as const).map(commandItem),
	"",
	...(["copy", "saveCsv"] as const).map(commandItem),
];
