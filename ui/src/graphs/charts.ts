import type { SeriesKind } from "../draw/series";
import { tableOf } from "../state/trace";
import type { Chart, Panel } from "../state/view";
import { columnType, isAdditive, parseTerm } from "../text/terms";
import { isNumeric } from "../text/values";

export type Drawing = { kind: SeriesKind; measure: string } | { kind: "scatter" | "lengths"; measure: string };

export const isLevel = (term: string | null) => term?.startsWith("level(") ?? false;

/** Readings hold until the next, so adding up or averaging their rows means nothing. */
function isReading(panel: Panel, column: string | null) {
	const { graphs } = tableOf(panel);
	return (
		graphs.every(({ measure }) => isLevel(measure)) &&
		graphs.some(({ measure }) => measure === `level(${column ?? ""})`)
	);
}

/** How one graphed term is drawn. A scatter plot's measure is a column. */
export function drawingOf(panel: Panel, chart: Chart, term: string): Drawing {
	const { aggregate, column } = parseTerm(term);
	const type = columnType(tableOf(panel).columns, column);
	if (chart.kind === "lengths") return { kind: "lengths", measure: column ?? "" };
	const kind = chart.kind === "spans" || chart.kind === "scatter" ? "areas" : chart.kind;
	const level =
		isLevel(term) ||
		aggregate === "peak" ||
		(aggregate !== "count" && aggregate !== "distinct" && isReading(panel, column));
	if (level && chart.kind !== "scatter") return { kind, measure: `level(${column ?? "count"})` };
	if (
		!column ||
		aggregate === "count" ||
		aggregate === "distinct" ||
		type === "time" ||
		type === "address" ||
		!isNumeric(type)
	)
		return { kind, measure: "count" };
	// Percentiles cannot be added up from an index, so every value is shown instead.
	if (
		chart.kind === "scatter" ||
		(type === "real" && aggregate !== "min" && aggregate !== "max") ||
		!["sum", "avg", "min", "max"].includes(aggregate ?? "")
	)
		return { kind: "scatter", measure: column };
	return { kind: isAdditive(term) ? kind : "lines", measure: term };
}
