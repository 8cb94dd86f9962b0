// Scatter plots.
import type { ScatterReply } from "../api/types";
import { roundTop } from "../time/ticks";
import { levelOf } from "./axis";
import type { TimeSurface } from "./shapes";

/** A series' colour, or null if it is hidden. */
type Colours = (series: number) => string | null;

const POINT_PX = 3;

export const topOf = ({ points }: ScatterReply, colourOf: Colours) =>
	roundTop(
		points.value.reduce((most, value, at) => (value > most && colourOf(points.series[at] ?? 0) ? value : most), 0),
	);

export const pointLevel = (surface: Parameters<typeof levelOf>[0], part: number) =>
	Math.min(levelOf(surface, part), surface.height - POINT_PX / 2);

export function paintScatter(surface: TimeSurface, { points }: ScatterReply, colourOf: Colours, top: number) {
	const { context, x, snap } = surface;
	points.time_ns.forEach((time, at) => {
		const colour = colourOf(points.series[at] ?? 0);
		if (!colour) return;
		context.fillStyle = colour;
		context.fillRect(
			x(time) - 1,
			snap(pointLevel(surface, (points.value[at] ?? 0) / top) - POINT_PX / 2),
			POINT_PX,
			POINT_PX,
		);
	});
}
