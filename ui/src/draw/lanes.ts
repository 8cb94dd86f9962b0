// Lanes of spans, and the arrows between them.
import type { Lane, LanesReply, Pixels, Spans } from "../api/types";
import { bucketsIn, bucketStart, fitText, type TimeSurface } from "./shapes";

export interface LanePicture {
	reply: LanesReply;
	states: string[];
	/** The colour of a span whose state does not give it one. */
	colourOf: (lane: Lane, label: string | undefined) => string;
	lanePx: number;
	/** How far the lanes are scrolled. */
	offset: number;
}

const MOST_ARROWS = 400;

/** Waiting is drawn thin, so that the eye goes to what ran. */
function bandOf(surface: TimeSurface, picture: LanePicture, lane: Lane, state: number) {
	const { lanePx, offset } = picture;
	const inset = picture.states[state] === "waiting" ? lanePx * 0.36 : lanePx / 9;
	const top = surface.snap(lane.index * lanePx - offset + inset);
	return { top, height: Math.max(surface.dot, surface.snap(lanePx - 2 * inset)) };
}

function colourFor(surface: TimeSurface, picture: LanePicture, lane: Lane, state: number, label: number) {
	const known = picture.states.length > 1 ? surface.palette.states[picture.states[state] ?? ""] : undefined;
	return known ?? picture.colourOf(lane, picture.reply.labels[label]);
}

function paintSpans(surface: TimeSurface, picture: LanePicture, lane: Lane, spans: Spans) {
	const { context, x, width } = surface;
	// The later states go on top, so that a short run shows between two long waits.
	const order = [...spans.state.keys()].sort((a, b) => (spans.state[a] ?? 0) - (spans.state[b] ?? 0));
	for (const at of order) {
		const [start = 0, end = 0, state = 0, label = -1] = [
			spans.start_ns[at],
			spans.end_ns[at],
			spans.state[at],
			spans.label[at],
		];
		const [left, right] = [Math.max(x(start), -2), Math.min(x(end), width + 2)];
		if (right < 0 || left > width) continue;
		const { top, height } = bandOf(surface, picture, lane, state);
		const name = picture.reply.labels[label];
		const instant = start === end && picture.states.length === 1;
		context.fillStyle = colourFor(surface, picture, lane, state, label);
		context.fillRect(left, top, Math.max(right - left - (right - left > 6 ? surface.dot : 0), instant ? 2 : 1), height);
		if (instant && !lane.keys.length) context.fillRect(left - 2, top, 6, 4);
		if (name === undefined || height < 12) continue;
		context.fillStyle = instant ? surface.palette.text : surface.palette.ink;
		const room = instant ? Math.min(x(spans.start_ns[at + 1] ?? Infinity), width) - left : right - left;
		fitText(surface, name, Math.max(left, 0) + (instant ? 7 : 5), top + height / 2 + 0.5, room - 9);
	}
}

/** How tall each state is in each bucket, in pixels. A state stands around those after it. */
function heightsOf({ snap }: TimeSurface, { cover }: Pixels, fullHeight: number): Float32Array[] {
	const share = new Float32Array(cover[0]?.length ?? 0);
	const fromLast = cover.toReversed().map((own) => {
		const heights = new Float32Array(share.length);
		own.forEach((percent, bucket) => {
			if (!percent) return;
			const sum = (share[bucket] = (share[bucket] ?? 0) + percent);
			heights[bucket] = Math.min(fullHeight, Math.max(2, snap((fullHeight * sum) / 100)));
		});
		return heights;
	});
	return fromLast.reverse();
}

function paintPixels(surface: TimeSurface, picture: LanePicture, lane: Lane, pixels: Pixels) {
	const { context, x, dot, snap } = surface;
	const { reply } = picture;
	const [first, end] = bucketsIn(reply, surface.range);
	const labelAt = (bucket: number) => (pixels.label.length ? (pixels.label[bucket] ?? -1) : -1);
	heightsOf(surface, pixels, bandOf(surface, picture, lane, -1).height).forEach((heights, state) => {
		const { top, height } = bandOf(surface, picture, lane, state);
		const thin = picture.states[state] === "waiting";
		const tallAt = (bucket: number) => (thin && heights[bucket] ? height : (heights[bucket] ?? 0));
		let inked: number | null = null;
		for (let bucket = first, next; bucket < end; bucket = next) {
			// Equal neighbours are drawn as one.
			const tall = tallAt(bucket);
			const label = labelAt(bucket);
			for (next = bucket + 1; next < end && tallAt(next) === tall && labelAt(next) === label;) next++;
			if (!tall) continue;
			const left = x(bucketStart(reply, bucket));
			const wide = x(bucketStart(reply, next)) - left;
			if (inked !== label) context.fillStyle = colourFor(surface, picture, lane, state, (inked = label));
			context.fillRect(left, snap(top + (height - tall) / 2), Math.max(wide, dot), tall);
			if (label < 0 || tall < 12 || wide < 30) continue;
			context.fillStyle = surface.palette.ink;
			inked = null;
			fitText(surface, reply.labels[label] ?? "", left + 5, top + height / 2 + 0.5, wide - 9);
		}
	});
}

export function paintLanes(surface: TimeSurface, picture: LanePicture) {
	for (const lane of picture.reply.lanes) {
		const top = lane.index * picture.lanePx - picture.offset;
		if (top + picture.lanePx < 0 || top > surface.height) continue;
		if (lane.spans) paintSpans(surface, picture, lane, lane.spans);
		if (lane.pixels) paintPixels(surface, picture, lane, lane.pixels);
	}
}

/** A line above each of these lanes. */
export function paintDividers(
	{ context, width, dot, snap, palette }: TimeSurface,
	picture: LanePicture,
	lanes: Lane[],
) {
	context.fillStyle = palette.grid;
	for (const { index } of lanes) context.fillRect(0, snap(index * picture.lanePx - picture.offset), width, dot);
}

/** From waker to woken. A crowd of them would hide the lanes, so then only that of `chosenEvent` is drawn. */
export function paintArrows(surface: TimeSurface, { reply, lanePx, offset }: LanePicture, chosenEvent?: number) {
	const { context, palette } = surface;
	const crowded = reply.arrows.length > Math.min(MOST_ARROWS, surface.width / 12);
	for (const arrow of reply.arrows) {
		const chosen = arrow.event === chosenEvent;
		if ((crowded && !chosen) || arrow.from === arrow.to) continue;
		const at = surface.x(arrow.time_ns) + 0.5;
		const way = Math.sign(arrow.to - arrow.from);
		const from = (arrow.from + 0.5) * lanePx - offset;
		const tip = (arrow.to + 0.5) * lanePx - offset - way * 2;
		context.strokeStyle = context.fillStyle = chosen ? palette.accent : palette.soft;
		context.lineWidth = chosen ? 2 : 1;
		context.beginPath();
		context.moveTo(at, from);
		context.lineTo(at, tip - way * 5);
		context.stroke();
		context.beginPath();
		context.arc(at, from, 2, 0, 2 * Math.PI);
		context.moveTo(at, tip);
		context.lineTo(at - 3.5, tip - way * 6);
		context.lineTo(at + 3.5, tip - way * 6);
		context.fill();
	}
}

/** Outlines the spans of one event. */
export function paintChosenSpans(surface: TimeSurface, { reply, lanePx, offset }: LanePicture, event: number) {
	const { context, x } = surface;
	for (const { spans, index } of reply.lanes) {
		const first = spans?.event.indexOf(event) ?? -1;
		if (!spans || first < 0) continue;
		const [left, right] = [x(spans.start_ns[first] ?? 0), x(spans.end_ns[spans.event.lastIndexOf(event)] ?? 0)];
		context.strokeStyle = surface.palette.accent;
		context.lineWidth = 1.5;
		context.strokeRect(left - 0.5, index * lanePx - offset + 1, right - left + 2, lanePx - 2);
	}
}
