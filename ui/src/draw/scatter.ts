// Scatter plots.
import type { ScatterReply } from "../api/types";
import { roundTop } from "../time/ticks";
import { levelOf, partOf, type Axis } from "./axis";
import { placeLevel } from "./places";
import type { TimeSurface } from "./shapes";

/** A series' colour, or null if it is hidden. */
export type Colours = (series: number) => string | null;

const POINT_PX = 3;

export function axisOf({ points }: ScatterReply, colourOf: Colours): Axis {
	const shown = points.value.map((value, at) => (colourOf(points.series[at] ?? 0) ? (value ?? 0) : 0));
	const most = shown.reduce((greatest, value) => Math.max(greatest, Math.abs(value)), 0);
	return { top: roundTop(most), signed: shown.some((value) => value < 0) };
}

/** How far down each point is. */
export function pointLevels(surface: Parameters<typeof levelOf>[0], reply: ScatterReply, colourOf: Colours) {
	const { points, places } = reply;
	if (places) return (at: number) => placeLevel(surface, places, places.level[at] ?? 0);
	const axis = axisOf(reply, colourOf);
	return (at: number) => Math.min(levelOf(surface, partOf(axis, points.value[at] ?? 0)), surface.height - POINT_PX / 2);
}

export function paintScatter(surface: TimeSurface, reply: ScatterReply, colourOf: Colours) {
	const { context, x, snap, palette } = surface;
	const { points, places } = reply;
	const yOf = pointLevels(surface, reply, colourOf);
	const bandPx = surface.height / (places?.bands.length ?? 1);
	// Rows without a place, such as flushes, go underneath.
	context.fillStyle = palette.bad;
	points.time_ns.forEach((time, at) => {
		if (points.value[at] === null && colourOf(points.series[at] ?? 0))
			context.fillRect(x(time), yOf(at) - bandPx / 2, surface.dot, bandPx);
	});
	points.time_ns.forEach((time, at) => {
		const colour = colourOf(points.series[at] ?? 0);
		if (!colour || points.value[at] === null) return;
		context.fillStyle = colour;
		context.fillRect(x(time) - 1, snap(yOf(at) - POINT_PX / 2), POINT_PX, POINT_PX);
	});
}

/** Each point as a bar that is as wide as it lasts, so that a slow frame stands out both ways. */
export function paintLengths(surface: TimeSurface, reply: ScatterReply, colourOf: Colours) {
	const { context, x, snap, dot, width, height } = surface;
	const { points } = reply;
	const yOf = pointLevels(surface, reply, colourOf);
	// The tallest go first, so that they hide none.
	const order = [...points.value.keys()].sort((a, b) => yOf(a) - yOf(b));
	for (const at of order) {
		const [colour, start = 0] = [colourOf(points.series[at] ?? 0), points.time_ns[at]];
		if (!colour) continue;
		const [left, right] = [Math.max(x(start), -2), Math.min(x(start + (points.value[at] ?? 0)), width + 2)];
		context.fillStyle = colour;
		context.fillRect(left, snap(yOf(at)), right - left > 3 ? right - left - dot : Math.max(right - left, 1), height);
	}
}
