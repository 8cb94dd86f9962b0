// The widths of a pivot table's columns.
import type { ColumnType } from "../api/types";
import { mainTerm } from "../state/panels";
import { tableOf } from "../state/trace";
import type { Panel } from "../state/view";
import { columnTitle } from "../text/names";
import { parseTerm, termTitle, termType } from "../text/terms";
import { cellUnit } from "../text/values";
import { fittingWidth } from "./Cells";
import type { Rows } from "./usePivot";

/** The key of the tree column's width. */
export const TREE = "|tree";

const BAR = "3px";
const DROP_ZONE = "92px";
const SHARE_PX = 96;
// How far columns give way before the table scrolls sideways.
const SQUEEZE = 0.65;
// Any wider, and the eye loses its way from a name to its figures.
const MOST_TREE_PX = 960;

// Numbers have fixed widths, so that the table stands still while the range changes.
const numberWidths: Partial<Record<ColumnType, number>> = {
	duration: 124,
	time: 104,
	address: 140,
	size: 100,
	count: 84,
	number: 84,
	flag: 84,
};

/** What follows a heading in small type: "sum, ms". */
export function headingNote(panel: Panel, term: string): string {
	const { aggregate, column } = parseTerm(term);
	const unit = cellUnit(termType(tableOf(panel).columns, term));
	return [column && panel.group.length ? aggregate : "", unit].filter(Boolean).join(", ");
}

function termTrack(panel: Panel, rows: Rows | null, term: string): string {
	// A field may have any name, such as "constructor".
	if (Object.hasOwn(panel.widths, term)) return `${panel.widths[term] ?? 0}px`;
	const type = termType(tableOf(panel).columns, term);
	const at = rows?.pivot.show.indexOf(term) ?? -1;
	const values = numberWidths[type] ? [] : (rows?.top.rows.map((row) => row.values[at]) ?? []);
	const heading = `${termTitle(term)} ${headingNote(panel, term)}`;
	const plain = Math.max(numberWidths[type] ?? 0, fittingWidth(heading, type, values));
	const width = plain + (panel.group.length && term === mainTerm(panel) ? SHARE_PX : 0);
	return `minmax(${Math.round(Math.min(width * SQUEEZE, 160))}px, ${width}px)`;
}

function treeTrack({ widths, group }: Panel): string {
	if (widths[TREE]) return `${widths[TREE]}px`;
	const chips = group.reduce((sum, column) => sum + columnTitle(column).length * 6.6 + 21, 12);
	return group.length ? `minmax(${Math.max(260, chips)}px, ${MOST_TREE_PX}px)` : DROP_ZONE;
}

/** As CSS grid columns. */
export function templateOf(panel: Panel, rows: Rows | null): string {
	const tracks = (terms: string[]) => terms.map((term) => termTrack(panel, rows, term)).join(" ");
	return [treeTrack(panel), BAR, tracks(panel.show), BAR, tracks(panel.graphed) || DROP_ZONE].join(" ");
}
