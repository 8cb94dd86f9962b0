// Numbers as people read and type them.
import type { ColumnType, Value } from "../api/types";
import type { Range } from "../time/range";
import { columnTitle, pasteable, readable, splitFrame, splitStack } from "./names";

const UNKNOWN = "–";

const plain = new Intl.NumberFormat("en-US", { maximumFractionDigits: 3 });
const fixed = new Intl.NumberFormat("en-US", { minimumFractionDigits: 3, maximumFractionDigits: 3 });

export const formatCount = (count: number) => plain.format(count);

export const plural = (count: number, noun: string) => `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;

function scaled(amount: number, base: number, units: string[]): string {
	let [value, unit] = [amount, 0];
	for (; Math.abs(value) >= 999.5 && unit < units.length - 1; unit++) value /= base;
	const digits = Math.abs(value) >= 100 ? Math.round(value) : Number(value.toPrecision(3));
	return amount === 0 ? "0" : `${plain.format(digits)} ${units[unit] ?? ""}`;
}

export const formatDuration = (ns: number) => scaled(ns, 1000, ["ns", "µs", "ms", "s"]);

export const formatSize = (bytes: number) =>
	Math.abs(bytes) < 1 && bytes ? "<1 B" : scaled(Math.round(bytes), 1024, ["B", "KiB", "MiB", "GiB", "TiB"]);

export const formatShare = (part: number, whole: number) => (whole > 0 ? `${((100 * part) / whole).toFixed(1)}%` : "");

/** A change, with its sign. */
export const signed = (change: number, format: (amount: number) => string) =>
	(change < 0 ? "−" : change > 0 ? "+" : "") + format(Math.abs(change));

/** Seconds, with the digits that tell apart times `step` ns from each other. */
export function formatTime(ns: number, step = 1000): string {
	const digits = Math.max(0, Math.min(9, 9 - Math.floor(Math.log10(step))));
	return `${(ns / 1e9).toFixed(digits).replace(/(?<=\.(\d{3})+)(?=\d)/g, " ")} s`;
}

export const isNumeric = (type: ColumnType) => !["text", "stack", "any"].includes(type);

export const isQuantity = (type: ColumnType) => ["count", "duration", "size"].includes(type);

/** A value with its unit, to stand alone. */
export function formatValue(value: Value | undefined, type: ColumnType): string {
	if (value === null || value === undefined) return UNKNOWN;
	if (typeof value === "object") return value.big;
	if (typeof value === "string") {
		if (type !== "stack") return readable(value);
		// Innermost first, since the end is what a narrow cell cuts off.
		const frames = splitStack(value).reverse();
		return readable(frames.map((frame) => splitFrame(frame).name).join(" ← "));
	}
	if (type === "duration") return formatDuration(value);
	if (type === "time") return formatTime(value);
	if (type === "size") return formatSize(value);
	if (type === "count") return formatCount(value);
	if (type === "real")
		return Math.abs(value) >= 1 && Math.abs(value) < 1e15 ? formatCount(value) : String(+value.toPrecision(4));
	if (type === "flag") return value ? "yes" : "no";
	if (type === "percent") return `${value.toFixed(1)}%`;
	return String(value);
}

/** The unit that `formatCell` leaves for the column's heading to say. */
export const cellUnit = (type: ColumnType) => (type === "duration" ? "ms" : "");

/** A value in a column. Durations share one unit there, so that their digits line up. */
export function formatCell(value: Value | undefined, type: ColumnType): string {
	if (type !== "duration" || typeof value !== "number") return formatValue(value, type);
	return value > 0 && value < 500 ? "<0.001" : fixed.format(value / 1e6);
}

/** A value for the clipboard: whole, and in nanoseconds or bytes. */
export function formatExact(value: Value | undefined): string {
	if (value === null || value === undefined) return "";
	return typeof value === "string" ? pasteable(value) : typeof value === "object" ? value.big : String(value);
}

/** The words for the keys of a series or lane, without repeats and internal ids. */
export function keyParts(keys: Value[], columns: string[]): string[] {
	const [only] = keys;
	if (keys.length === 1 && typeof only === "number") return [`${columnTitle(columns[0] ?? "")} ${only}`];
	const names = keys.map((key) => (key === null ? "unknown" : formatValue(key, "number")));
	return names.filter((name, at) => at === 0 || (name !== names[at - 1] && !columns[at]?.endsWith("_key")));
}

/** "CPU 3", "redis-server · bio_aof · 4117". */
export const formatKeys = (keys: Value[], columns: string[]) => keyParts(keys, columns).join(" · ") || "All";

const seconds = (ns: number) => `${(ns / 1e9).toFixed(9).replace(/\.?0+$/, "")}s`;

/** As `--range` takes it. */
export const formatRange = (range: Range) => `${seconds(range.start)}..${seconds(range.end)}`;

const unitNs: Record<string, number> = { "": 1e9, ns: 1, us: 1e3, µs: 1e3, ms: 1e6, s: 1e9, m: 60e9, h: 3600e9 };

function parseTime(text: string): number {
	const [, digits, unit = ""] = /^(\d+\.?\d*|\.\d+)(|[nuµm]?s|m|h)$/.exec(text) ?? [];
	if (!digits) throw new Error(`“${readable(text)}” is not a time. Write one as 1.5s, 200ms or 40us.`);
	return Math.round(Number(digits) * (unitNs[unit] ?? 1));
}

/** Reads what `formatRange` writes, with either end left out for that of `whole`. */
export function parseRange(text: string, whole: Range): Range {
	const ends = text.toLowerCase().replace(/\s/g, "").split("..");
	if (ends.length !== 2) throw new Error("Write a range as 1.5s..2s.");
	const start = Math.max(whole.start, ends[0] ? parseTime(ends[0]) : 0);
	const end = Math.min(whole.end, ends[1] ? parseTime(ends[1]) : Infinity);
	if (start >= end) throw new Error(`That range holds no time. The trace covers ${formatRange(whole)}.`);
	return { start, end };
}
