// The open trace. It is set before anything that reads it is shown, and again when regions are defined.
import { signal } from "@preact/signals";
import type { Catalogue, Table } from "../api/types";
import type { Range } from "../time/range";

export const trace = {
	file: "",
	whole: { start: 0, end: 1 } as Range,
	/** Whether `whole` is only the part that --range asked for. */
	partial: false,
	/** Folded stacks have weights, but no times. */
	timeless: false,
	/** The trace to compare with. */
	before: null as string | null,
	tables: [] as Table[],
};

/** Grows each time that the table `regions` gets other rows. */
export const edition = signal(0);

export function setTrace(file: string, { range, before, partial, timeless, tables }: Catalogue) {
	const whole = { start: range.from_ns, end: Math.max(range.to_ns, range.from_ns + 1) };
	Object.assign(trace, { file, whole, before, partial, timeless, tables });
}

export const findTable = (name: string) => trace.tables.find((table) => table.name === name);

/** The table of a panel. Panels of tables that the trace lacks are dropped when a view is opened. */
export function tableOf({ table }: { table: string }): Table {
	const found = findTable(table);
	if (!found) throw new Error(`This trace has no table ${table}.`);
	return found;
}

export const baseName = (path: string) => path.slice(path.lastIndexOf("/") + 1);

/** A name for a file made from this trace: "build-samples.csv". */
export const fileName = (ending: string) => baseName(trace.file).replace(/\.\w+$/, "") + ending;
