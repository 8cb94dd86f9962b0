// The terms of a pivot table, as `table --show` takes them: "count", "sum(run_ns)" or a bare column.
import type { Column, ColumnType } from "../api/types";
import { columnTitle } from "./names";
import { isQuantity } from "./values";

export function parseTerm(term: string): { aggregate: string | null; column: string | null } {
	if (term === "count") return { aggregate: "count", column: null };
	const [, aggregate, column] = /^([\w.]+)\((\w+)\)$/.exec(term) ?? [];
	return aggregate && column ? { aggregate, column } : { aggregate: null, column: term };
}

export const columnType = (columns: Column[], name: string | null) =>
	columns.find((column) => column.name === name)?.type ?? "any";

export function termType(columns: Column[], term: string): ColumnType {
	const { aggregate, column } = parseTerm(term);
	return aggregate === "count" || aggregate === "distinct" ? "count" : columnType(columns, column);
}

/** With `exact`, any aggregate but a sum is named too. */
export function termTitle(term: string, exact = false): string {
	const { aggregate, column } = parseTerm(term);
	const named = exact && column && aggregate && aggregate !== "sum";
	return columnTitle(named ? `${aggregate}_${column}` : (column ?? "count"));
}

/** A column's name in SQL. That of a field comes from the trace, and may be a keyword. */
export const sqlName = (columns: Column[], name: string) =>
	columns.find((column) => column.name === name)?.field ? `"${name.replaceAll('"', '""')}"` : name;

/** How a column is shown unless the user says otherwise. */
export const usualTerm = (columns: Column[], name: string) =>
	isQuantity(columnType(columns, name)) ? `sum(${name})` : columnType(columns, name) === "real" ? `avg(${name})` : name;

/** Whether a parent's value is the sum of its children's. */
export const isAdditive = (term: string) => ["sum", "count"].includes(parseTerm(term).aggregate ?? "");

/** The aggregates that suit a type, with null for the bare column. */
export function aggregatesOf(type: ColumnType, lasts = false): (string | null)[] {
	const peak = lasts && (type === "size" || type === "count") ? ["peak"] : [];
	if (isQuantity(type) || type === "real")
		return ["sum", "avg", "min", "max", ...peak, "median", "p90", "p95", "p99", "p99.9", "count"];
	if (type === "time" || type === "number") return [null, "min", "max", "distinct", "count"];
	return [null, "distinct", "count"];
}
