// The calls that find what is wrong, and what changed.
import type { ColumnType, Selection, Sheet, Value } from "./types";

export interface Finding {
	kind: string;
	title: string;
	evidence: string;
	from_ns: number;
	to_ns: number;
	/** The declared graph that shows it, and an SQL condition that may be empty. */
	table: string;
	graph: string;
	where: string;
}

export type Figure = "before" | "after" | "change" | "change_percent";

export interface CompareRequest {
	before: Selection;
	after: Selection;
	/** Whether `before` is of the trace that `view --before` named. */
	other_trace: boolean;
	group: string[];
	show: string[];
	per_second: boolean;
	/** A figure of the first term, to sort rows by. Without it, the largest change either way comes first. */
	sort?: Figure;
}

/** A call tree in depth-first order, as columns. */
export interface ComparedStacks {
	type: ColumnType;
	name: string[];
	module: (string | null)[];
	depth: number[];
	width: number[];
	before: number[];
	after: number[];
}

export interface CompareApi {
	findings: [Record<string, never>, { findings: Finding[] }];
	/** The columns of `wholetrace diff`; at most 5,000 rows. */
	compare: [CompareRequest, { rows: Sheet; totals: Value[] }];
	compare_csv: [CompareRequest, string];
	/** The last of `group` is a stack. */
	compare_stacks: [CompareRequest, ComparedStacks];
}
