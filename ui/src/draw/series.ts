// Lines, stacked areas and stacked bars.
import type { SeriesReply } from "../api/types";
import { length, type Range } from "../time/range";
import { levelOf, partOf, type Axis } from "./axis";
import { bucketsIn, bucketStart, type TimeSurface } from "./shapes";

export type SeriesKind = "lines" | "areas" | "bars";

export interface Layer {
	colour: string;
	values: (number | null)[];
}

/** A bucket's value as it is drawn: time that is spread over the bucket becomes a share of it. */
export function heightOf(reply: SeriesReply, whole: Range, value: number, bucket: number): number {
	if (!reply.spread) return value / reply.scale;
	const start = bucketStart(reply, bucket);
	const inside = { start: Math.max(start, whole.start), end: Math.min(start + reply.step_ns, whole.end) };
	return value / Math.max(length(inside), 1);
}

/** The axis that just holds the layers. What is below zero stacks downwards. */
export function extentOf(reply: SeriesReply, layers: Layer[], kind: SeriesKind, range: Range): Axis {
	const [first, end] = bucketsIn(reply, range);
	let [least, most] = [0, 0];
	for (let bucket = first; bucket < end; bucket++) {
		let [down, up] = [0, 0];
		for (const { values } of layers) {
			down = (kind === "lines" ? 0 : down) + Math.min(values[bucket] ?? 0, 0);
			up = (kind === "lines" ? 0 : up) + Math.max(values[bucket] ?? 0, 0);
			least = Math.min(least, down);
			most = Math.max(most, up);
		}
	}
	return { top: Math.max(most, -least) / (reply.spread ? reply.step_ns : reply.scale), signed: least < 0 };
}

interface Picture {
	reply: SeriesReply;
	layers: Layer[];
	kind: SeriesKind;
	whole: Range;
	axis: Axis;
}

function paintLines(surface: TimeSurface, { reply, layers, whole, axis }: Picture) {
	const { context, x } = surface;
	const [first, end] = bucketsIn(reply, surface.range);
	context.lineWidth = 1.25;
	context.lineJoin = "round";
	for (const { colour, values } of layers.toReversed()) {
		context.strokeStyle = colour;
		context.beginPath();
		for (let bucket = first; bucket < end; bucket++) {
			const value = values[bucket] ?? null;
			if (value === null) continue;
			const y = Math.min(levelOf(surface, partOf(axis, heightOf(reply, whole, value, bucket))), surface.height - 1);
			const [left, right] = [x(bucketStart(reply, bucket)), x(bucketStart(reply, bucket + 1))];
			if (bucket === first || values[bucket - 1] === null) context.moveTo(left, y);
			context.lineTo((left + right) / 2, y);
			if ((values[bucket + 1] ?? null) === null) context.lineTo(right, y);
		}
		context.stroke();
	}
}

function paintStacks(surface: TimeSurface, { reply, layers, kind, whole, axis }: Picture) {
	const { context, x, dot } = surface;
	const [first, end] = bucketsIn(reply, surface.range);
	const [ups, downs] = [new Float64Array(reply.count), new Float64Array(reply.count)];
	for (const { colour, values } of layers) {
		context.fillStyle = colour;
		for (let bucket = first; bucket < end; bucket++) {
			const value = values[bucket];
			if (!value) continue;
			const stacked = value < 0 ? downs : ups;
			const base = stacked[bucket] ?? 0;
			const reached = (stacked[bucket] = base + heightOf(reply, whole, value, bucket));
			const [left, right] = [x(bucketStart(reply, bucket)), x(bucketStart(reply, bucket + 1))];
			const gap = kind === "bars" && right - left > 3 ? 1 : 0;
			// Whatever is there shows, however little.
			const y = Math.min(levelOf(surface, partOf(axis, reached)), surface.height - dot);
			context.fillRect(left, y, Math.max(right - left - gap, dot), levelOf(surface, partOf(axis, base)) - y);
		}
	}
}

export function paintSeries(surface: TimeSurface, picture: Picture) {
	(picture.kind === "lines" ? paintLines : paintStacks)(surface, picture);
}
