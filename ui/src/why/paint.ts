// A critical path over lanes: a bar for each piece, and a line wherever it goes from one thread to another.
import type { LanesReply, Range } from "../api/types";
import type { Piece } from "../api/why";
import type { Palette } from "../draw/palette";
import { fitText, type TimeSurface } from "../draw/shapes";
import { LANE_PX } from "../state/view";
import { chosenCause, course } from "./asking";

const SERIES_OF_KIND: Partial<Record<string, number>> = {
	disk: 0,
	throttled: 3,
	timer: 4,
	network: 6,
	fault: 7,
	interrupt: 9,
};

export const colourOfKind = (palette: Palette, kind: string) =>
	palette.states[kind] ?? palette.series[SERIES_OF_KIND[kind] ?? -1] ?? palette.other;

export interface PathPicture {
	pieces: Piece[];
	/** The top of a thread's lane, if it has one here. */
	topOf: (thread: number) => number | undefined;
	labelOf?: (piece: Piece) => string;
	chosen: number | null;
}

const LEAST_JOINED_PX = 2;

function extentOf({ x, width }: TimeSurface, piece: Range) {
	const left = Math.max(x(piece.from_ns), -2);
	return [left, Math.min(x(piece.to_ns), width + 2) - left] as const;
}

/** Lines between pieces of a pixel each would hide them. */
function paintJoints(surface: TimeSurface, { pieces, topOf }: PathPicture) {
	const { context, palette, x } = surface;
	const isWide = (piece: Piece) => extentOf(surface, piece)[1] >= LEAST_JOINED_PX;
	context.fillStyle = palette.text;
	pieces.forEach((piece, at) => {
		const before = pieces[at - 1];
		const [from, to] = [before && topOf(before.thread), topOf(piece.thread)];
		if (!before || from === undefined || to === undefined || !(isWide(before) || isWide(piece))) return;
		context.fillRect(x(piece.from_ns), Math.min(from, to) + LANE_PX / 2, 1, Math.abs(to - from));
	});
}

/** In the first lane, which is waiting wherever the path is not on it. */
export function paintWaiting(surface: TimeSurface, range: Range) {
	const [left, wide] = extentOf(surface, range);
	surface.context.fillStyle = colourOfKind(surface.palette, "waiting");
	surface.context.fillRect(left, LANE_PX / 2 - 2, Math.max(wide, 0), 5);
}

export function paintPath(surface: TimeSurface, picture: PathPicture) {
	const { context, palette, dot } = surface;
	const { pieces, topOf, labelOf, chosen } = picture;
	paintJoints(surface, picture);
	// Over other lanes, it leaves room for what they show.
	const inset = labelOf ? 2 : 5;
	for (const piece of pieces) {
		const [top, [left, wide]] = [topOf(piece.thread), extentOf(surface, piece)];
		if (top === undefined || wide < 0) continue;
		context.globalAlpha = chosen === null || chosen === piece.cause ? 1 : 0.25;
		context.fillStyle = palette.text;
		if (!labelOf) context.fillRect(left, top + inset - 1, Math.max(wide, dot), LANE_PX - 2 * inset + 2);
		context.fillStyle = colourOfKind(palette, piece.kind);
		context.fillRect(left, top + inset, Math.max(wide, dot), LANE_PX - 2 * inset);
		context.fillStyle = palette.ink;
		if (labelOf) fitText(surface, labelOf(piece), Math.max(left, 0) + 5, top + LANE_PX / 2 + 0.5, wide - 9);
	}
	context.globalAlpha = 1;
}

/** The painter of the current path for any graph with a lane for each thread. */
export function pathOverLanes(group: string[], reply: LanesReply | null, offset: number) {
	const [pieces, chosen, at] = [course.value, chosenCause.value, group.length - 1];
	const lanes = group[at] === "thread_key" ? (reply?.lanes ?? []) : [];
	const tops = new Map(lanes.map((lane) => [lane.keys[at], lane.index * LANE_PX - offset]));
	return (surface: TimeSurface) => paintPath(surface, { pieces, chosen, topOf: (thread) => tops.get(thread) });
}
