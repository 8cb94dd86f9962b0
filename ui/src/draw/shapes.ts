// Pieces that several painters draw.
import type { Buckets } from "../api/types";
import { readable } from "../text/names";
import { clamp, fraction, type Range } from "../time/range";
import type { Surface } from "./Canvas";

/** A surface that shows a range of time from its left edge to its right. */
export interface TimeSurface extends Surface {
	range: Range;
	/** Where a time is. Far-off times are brought near, since a canvas loses precision on them. */
	x: (time: number) => number;
}

export function overTime(surface: Surface, range: Range): TimeSurface {
	const x = (time: number) => surface.snap(clamp(fraction(range, time), -50, 50) * surface.width);
	return { ...surface, range, x };
}

export const bucketStart = (grid: Buckets, bucket: number) => grid.from_ns + bucket * grid.step_ns;

export const bucketAt = (grid: Buckets, time: number) => Math.floor((time - grid.from_ns) / grid.step_ns);

/** The first bucket that touches the range, and the one after the last. */
export const bucketsIn = (grid: Buckets, range: Range) =>
	[clamp(bucketAt(grid, range.start), 0, grid.count), clamp(bucketAt(grid, range.end - 1) + 1, 0, grid.count)] as const;

/** Lets the background through everything drawn so far in a band. */
export function fade({ context, height, palette }: Surface, left: number, right: number) {
	context.globalAlpha = 0.62;
	context.fillStyle = palette.surface;
	context.fillRect(left, 0, right - left, height);
	context.globalAlpha = 1;
}

const LEAST_LABEL_PX = 26;

/** Writes as much of a name as fits, in the current colour. */
export function fitText({ context }: Surface, name: string, left: number, middle: number, room: number) {
	if (room < LEAST_LABEL_PX) return;
	let text = readable(name.slice(0, room / 2));
	const width = context.measureText(text).width;
	if (width > room || name.length > room / 2) {
		text = text.slice(0, Math.floor((text.length * room) / width));
		while (text && context.measureText(`${text}…`).width > room) text = text.slice(0, -1);
		text += "…";
	}
	context.fillText(text, left, middle);
}

/** Text that stays legible over any series. */
export function plateText({ context, palette }: Surface, text: string, left: number, middle: number) {
	context.fillStyle = palette.surface;
	context.globalAlpha = 0.85;
	context.beginPath();
	context.roundRect(left - 3, middle - 7, context.measureText(text).width + 6, 13, 3);
	context.fill();
	context.globalAlpha = 1;
	context.fillStyle = palette.soft;
	context.fillText(text, left, middle);
}
