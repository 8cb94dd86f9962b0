// Stretches of time, in whole nanoseconds from the start of the trace. The end is not included.

export interface Range {
	start: number;
	end: number;
}

const SHORTEST_NS = 20;

export const length = (range: Range) => range.end - range.start;

export const sameRange = (a: Range | null, b: Range | null) => a?.start === b?.start && a?.end === b?.end;

export const clamp = (value: number, low: number, high: number) => Math.max(low, Math.min(high, value));

export const between = (a: number, b: number): Range => ({
	start: Math.round(Math.min(a, b)),
	end: Math.round(Math.max(a, b)),
});

/** Moves the range into the trace, and changes its length only if that is too long or too short. */
export function fit(range: Range, whole: Range): Range {
	const span = Math.round(Math.min(Math.max(length(range), SHORTEST_NS), length(whole)));
	const start = clamp(Math.round((range.start + range.end - span) / 2), whole.start, whole.end - span);
	return { start, end: start + span };
}

/** Scales the range so that the time `anchor` stays where it is on the screen. */
export function scale(range: Range, factor: number, anchor: number): Range {
	const bounded = Math.max(factor, SHORTEST_NS / length(range));
	return { start: anchor - (anchor - range.start) * bounded, end: anchor + (range.end - anchor) * bounded };
}

export const shift = (range: Range, by: number): Range => ({ start: range.start + by, end: range.end + by });

/** Where a time lies across the range, from 0 to 1. */
export const fraction = (range: Range, time: number) => (time - range.start) / length(range);

export const timeAt = (range: Range, part: number) => range.start + part * length(range);
