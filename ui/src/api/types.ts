// What the page and the server say to each other. `Api`, at the end, lists the calls.
//
// The page is served at /TOKEN/, so it uses relative URLs: POST `api/NAME` with a JSON body. A failure has a status
// other than 200 and a `Failure` as its body. Aborting a fetch cancels its query. Calls run side by side, and the server
// keeps no state for the page, only caches. Until `status` says "ready", other calls fail with 503.
import type { CompareApi } from "./compare";
import type { RecorderApi } from "./recorder";
import type { WhyApi } from "./why";

export interface Failure {
	error: string; // a sentence for the user
}

// ---- Values

export type ColumnType =
	| "number" // an id or code
	| "count"
	| "time" // ns from the start of the trace
	| "duration" // ns
	| "size" // bytes
	| "flag" // 0 or 1
	| "real"
	| "address" // hex text
	| "text"
	| "stack" // `module!function` frames from the root, joined by `;`
	| "any"
	| "percent";

/** null is unknown. An integer that a double cannot hold comes as `{ big: "digits" }`. */
export type Value = null | number | string | { big: string };

export interface Heading {
	name: string;
	type: ColumnType;
}

export interface Sheet {
	columns: Heading[];
	rows: Value[][];
	row_count: number; // before any limit
}

/** From `from_ns` up to, but without, `to_ns`; fractions are rounded. Left out, it is the whole trace. */
export interface Range {
	from_ns: number;
	to_ns: number;
}

// ---- Naming rows

/**
 * Opaque. It names a column and a value, so it stays valid after zooming, sorting, regrouping and reloading.
 * That of an event starts with `#`, and holds only for its trace.
 */
export type Step = string;

/** The steps from the root of a pivot to one of its rows; [] is the root. Series and lanes have paths too. */
export type RowPath = Step[];

export type Filter =
	| { keep: RowPath[] } // events under any of these rows
	| { drop: RowPath[] }
	| { contains: string; columns: string[] }; // in any of these columns, whatever the case

/** Events of one table that pass all the conditions. */
export interface Source {
	table: string;
	where?: string; // an SQL expression
	filters?: Filter[];
	edition?: number; // ignored: it makes a request differ from one for the table's earlier rows
}

/** Keeps the events that touch the range and clips their durations, as `wholetrace table --range` does. */
export interface Selection extends Source {
	range?: Range;
}

// ---- The trace

export interface Status {
	state: "loading" | "ready" | "failed";
	file: string;
	message: string; // what is being read, or why it failed
	progress: number; // 0 to 1
}

export interface Column extends Heading {
	about: string;
	field?: boolean; // a member of the JSON in the column `fields`
}

/** Terms are those of `table --show`: "count", "sum(run_ns)", "p99(ready_ns)", or a bare column. */
export interface Preset {
	title: string;
	group: string[]; // left of the gold bar
	show: string[]; // between the bars
	graphed: string | null; // right of the blue bar: a `measure` for `series`
	where: string | null;
}

/** "lines", "areas" (stacked) and "bars" (stacked) call `series`; "spans" calls `lanes`; the others call `scatter`. */
export interface Graph {
	name: string; // unique in its table
	title: string;
	kind: "lines" | "areas" | "bars" | "spans" | "scatter" | "lengths";
	group: string[]; // a series, lane or colour for each value of these
	measure: string | null; // for `series`; the column on the y axis for `scatter`
	where: string | null; // pass it on in the Source
	states: string[]; // of spans: "waiting", "ready", "running"; or just one
	preset: number; // the table's preset that goes with it
}

export interface Table {
	name: string;
	title: string;
	about: string;
	row_count: number | null; // null for a table that is made when it is first asked for
	time_column: string | null; // null if its rows have no time
	columns: Column[];
	listed: string[]; // the columns that matter most in a list of events
	lasts: boolean; // whether its rows take time, and so have a peak
	weight: string | null; // the usual weight of its flame graphs
	presets: Preset[]; // at least one
	graphs: Graph[]; // the first is the table's thumbnail
}

export interface Catalogue {
	range: Range; // what can be shown: the trace, or --range
	partial: boolean; // whether --range left some of the trace out
	before: string | null; // the trace that --before named
	timeless: boolean; // whether it is of folded stacks, whose samples have no times and weights of no unit
	tables: Table[];
}

export interface Information {
	facts: { name: string; value: Value }[]; // the `stats` table
	warnings: string[]; // sentences on losses and damage
	losses: Sheet; // the `lost` table, at most 1000 rows
	/** Modules with no names or only exported ones, those with the most samples first. */
	missing_symbols: { module: string; path: string | null; build_id: string | null; symbols: string; samples: number }[];
}

/** What to open on. Each `path` is a row of its table, usable in a filter. */
export interface Overview {
	/** The busiest processes, from `samples`; the path is of a pivot grouped by process. */
	busy: { process: string | null; cpu_ns: number; function: string | null; path: RowPath }[];
	/** As in the summary report: wait_ns, count, process, thread, place, waker_kind, waker_thread, waker_place. */
	waits: Sheet;
	wait_paths: RowPath[]; // for each of those, its row in `switches` grouped by process, and by thread if it has one
}

// ---- Graphs. The first call for a source and grouping builds an index; later ones cost by the pixel.

/** Bucket i starts at from_ns + i * step_ns. The grid is fixed to the trace, so panning does not shimmer. */
export interface Buckets {
	from_ns: number; // at or before the start of the range
	step_ns: number; // a power of two
	count: number; // about `buckets` at most, and over half of that unless step_ns is 1
}

export interface SeriesRequest {
	source: Source;
	group: string[]; // may be []
	measure: string; // count, or sum, avg, min or max of a column; or level(COLUMN) or level(count)
	range: Range;
	buckets: number; // up to 8192
	top?: number; // the largest series within the range; 8 unless told, up to 32
	hidden?: RowPath[]; // series that the legend has turned off: listed, with no values, and not in `other`
	apart?: boolean; // the series are not stacked
}

export interface Series {
	path: RowPath;
	keys: Value[]; // one for each group column
	unit: string | null; // of a level of readings, if they all have the same
	values: (number | null)[]; // by bucket; null only for avg, min, max and level
}

/**
 * A summed duration is spread over the time that it took, so value / step_ns is a number of CPUs or threads. To
 * highlight a pivot row, ask for `{ keep: [path] }` with no groups. Figures for a legend come from `children`.
 */
export interface SeriesReply extends Buckets {
	type: ColumnType;
	spread: boolean; // whether value / step_ns has that meaning
	scale: number; // values are this many times too large, so that a level's mean can be an integer
	series: Series[]; // the largest first
	other: number[] | null; // all the rest, for count, sum and level
}

export interface LaneSource {
	source: Source;
	graph: string; // one of the table's "spans" graphs
	search?: string; // only lanes whose keys contain it
}

export interface LanesRequest extends LaneSource {
	range: Range;
	buckets: number;
	offset: number; // lanes are in a fixed order: CPUs by number, threads busiest first, processes by start
	limit: number; // up to 256
}

/** Parallel arrays. A span may reach beyond the range, or have no length (a mark). */
export interface Spans {
	start_ns: number[];
	end_ns: number[];
	state: number[]; // an index in the graph's `states`
	label: number[]; // an index in the reply's `labels`, or -1
	event: number[]; // for `event`
}

export interface Pixels {
	cover: number[][]; // by state and bucket: how much of the bucket, from 0 to 100; at least 1 if anything is there
	label: number[]; // by bucket: that of its main span, or -1; [] if the graph has no labels
}

export interface Lane {
	index: number;
	path: RowPath;
	keys: Value[];
	spans?: Spans; // when there are few enough
	pixels?: Pixels; // otherwise
}

export interface LanesReply extends Buckets {
	lane_count: number;
	lanes: Lane[];
	labels: string[]; // the process on a CPU, a mark's text, the reason for a loss
	/** Wake-ups of the lanes that have spans. `from` is a lane's index, perhaps of one outside this page. */
	arrows: { time_ns: number; from: number; to: number; event: number }[];
}

export interface ScatterRequest {
	source: Source;
	group: string[];
	measure: string; // a column
	range: Range;
	width: number; // one point is kept for each cell of this grid; ask for about a cell to three pixels
	height: number;
	lengths?: boolean; // values are lengths of time, so points that last into the range count too
}

export interface ScatterReply {
	type: ColumnType;
	series: { path: RowPath; keys: Value[] }[];
	points: { time_ns: number[]; value: (number | null)[]; series: number[]; event: number[] }; // series -1 is any other
	places?: Places; // if the table declares the column as places, such as offsets on disks
}

/** An axis with a band for each disk or the like, and without the long empty stretches. */
export interface Places {
	top: number;
	level: number[]; // of each point, from 0 to `top`; one with a null value is a line across the band that this is in
	bands: Value[]; // of equal height, from the bottom up
	ticks: { level: number[]; value: number[] };
}

export interface EventReply {
	event: number;
	path: RowPath;
	range?: Range; // when it was; empty for an instant
	columns: Heading[]; // all of the table's
	values: Value[]; // not clipped
}

// ---- The pivot table

/** "callees" grows down from `function`, and "callers" up; either has that function as its one top row. */
export type Shape = "down" | "inverted" | "callers" | "callees";

export interface Group {
	column: string;
	shape?: Shape; // of a stack column; "down" unless told
	function?: string; // `module!function`, as a frame's label has it
}

export interface Pivot {
	from: Selection;
	group: Group[]; // [] lists the events
	show: string[]; // terms. In an event's row, a term shows its column's own value
	sort?: string; // "TERM asc" or "TERM desc", where TERM may be a group column; else by the first sum or count
}

export interface PivotRow {
	step: Step; // its path is its parent's and this
	/** "self" holds the events whose stack ends at its parent, if that has callees too, and "[no stack]". */
	kind: "group" | "frame" | "self" | "event";
	level: number; // the index of its group column; the number of those for an event
	label: Value; // a group's value or a frame's `module!function`; null for an event
	count: number; // of events
	values: Value[]; // by `show`
	kernel?: true; // a frame of the kernel
	event?: number; // of an event, which is the only kind without children
}

export interface Page {
	columns: Heading[]; // by `show`
	total: Value[]; // of the root; [] below it, where the parent's row has them
	child_count: number;
	offset: number;
	rows: PivotRow[];
}

/** Opens each row on the way to `path`. Level i is the page of path.slice(0, i)'s children that holds path[i]. */
export interface Trail {
	path: RowPath; // cut short where a row is not there
	levels: { index: number; page: Page }[]; // pages start at a multiple of `limit`
}

// ---- Stacks

export interface FlameRequest {
	from: Selection;
	stack: Group;
	weight: string | null; // a column to add up; null counts events
	group?: string; // a column whose values make a level above the functions
	finest?: number; // boxes under 1/finest of the whole are left out; 4000 unless told
	search?: string;
}

/** Parallel arrays in depth-first order, largest child first. Box 0 is the root, with depth 0. */
export interface FlameReply {
	type: ColumnType;
	labels: string[];
	kinds: ("group" | "user" | "kernel")[]; // by label
	steps: Step[]; // by label and only below depth 1: see `top_steps`
	top_steps: Record<number, Step>; // by box, for the first level of functions. A box's path is the steps down to it
	boxes: { label: number[]; depth: number[]; total: number[]; self: number[] };
	matched: number; // the weight of the stacks that hold `search`, left-out boxes included
}

export interface SourceReply {
	type: ColumnType;
	files: {
		file: string | null;
		/** `self` is the weight with the function innermost; `total` includes calls made from the line. */
		lines: { line: number | null; self: number; total: number; count: number }[];
		first_line: number; // of `text`
		text: string[] | null; // the lines around those
		why_no_text: string | null;
	}[];
}

// ---- The calls

type None = Record<string, never>;

export interface Api extends CompareApi, RecorderApi, WhyApi {
	status: [None, Status | { state: "recorder" }];
	catalogue: [None, Catalogue];
	information: [None, Information];
	overview: [{ range?: Range }, Overview];

	series: [SeriesRequest, SeriesReply];
	lanes: [LanesRequest, LanesReply];
	scatter: [ScatterRequest, ScatterReply];
	event: [{ table: string; event: number }, EventReply];
	/** The lane's event at that time, or else the nearest within `slack_ns`. */
	pick: [LaneSource & { lane: number; time_ns: number; slack_ns: number }, EventReply | null];

	children: [{ pivot: Pivot; path: RowPath; offset: number; limit: number }, Page]; // limit up to 1000
	reveal: [{ pivot: Pivot; path: RowPath; limit: number }, Trail];
	/** From `path` on, down the heaviest child each time, to the end of the first stack or else the last group. */
	hottest: [{ pivot: Pivot; path: RowPath; limit: number }, Trail];
	/** The outermost groups and frames whose labels contain the text, heaviest first; at most 100. */
	find: [{ pivot: Pivot; text: string }, { paths: RowPath[]; more: boolean }];
	/** Answers with text/csv, as `wholetrace table --format csv` would. */
	csv: [{ pivot: Pivot }, string];

	flame: [FlameRequest, FlameReply];
	source: [{ from: Selection; stack: string; weight: string | null; function: string }, SourceReply];

	/** Replaces the table `regions`, and so the catalogue. Each text is lines of definitions, or WPA's XML. */
	regions: [{ texts: string[] }, { notes: string[] }];

	sql: [{ query: string; range?: Range; limit?: number }, Sheet]; // 10,000 rows unless told
	sql_csv: [{ query: string; range?: Range }, string];

	/** Any JSON text, kept in the user's configuration folder. Saving null removes it. */
	startup_view: [None, { view: string | null }];
	save_startup_view: [{ view: string | null }, None];

	/** Reads a .wpaProfile, given as its bytes in hex. Without one, gives that of `view --profile`, if any. */
	wpa_profile: [{ name?: string; hex?: string }, { graphs: WpaGraph[]; notes: string[] }];
}

/** A graph of a .wpaProfile, in the words of our tables. */
export interface WpaGraph {
	tab: number;
	tab_name: string;
	table: string;
	title: string;
	group: string[];
	show: string[];
	where: string | null;
	sort: string | null;
	descending: boolean;
	chart: "lines" | "areas" | "bars" | "spans" | null;
	graphed: string | null;
	flame: boolean;
}
