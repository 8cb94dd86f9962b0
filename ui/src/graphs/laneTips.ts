// What the pointer is over in a lane.
import type { Lane, LanesReply, Spans } from "../api/types";

import { bucketAt, bucketStart } from "../draw/shapes";
import { columnTitle, readable } from "../text/names";
import { formatDuration, formatTime } from "../text/values";
import type { Tip, TipLine } from "../widgets/Tooltip";
import type { Spot } from "./pointer";

export const REACH_PX = 3;

/** The span at the spot. One too short to point at exactly wins over a long one that is under the pointer. */
export function spanAt(spans: Spans, { time, pixelNs }: Spot): number {
	let best = { at: -1, score: Infinity };
	spans.start_ns.forEach((start, at) => {
		const end = spans.end_ns[at] ?? start;
		const away = Math.max(start - time, time - end, 0) / pixelNs;
		const score = away + (end - start < REACH_PX * pixelNs ? 0 : REACH_PX);
		if (away <= REACH_PX && score < best.score) best = { at, score };
	});
	return best.at;
}

const stateLine = (state: string, value: string): TipLine => ({
	label: columnTitle(state),
	value,
	colour: `var(--${state}, var(--other))`,
});

function labelLines(reply: LanesReply, label: number | undefined): TipLine[] {
	const name = reply.labels[label ?? -1];
	return name === undefined ? [] : [{ label: readable(name), value: "", strong: true }];
}

function spanLines(reply: LanesReply, spans: Spans, states: string[], spot: Spot): TipLine[] {
	const at = spanAt(spans, spot);
	const [start, end] = [spans.start_ns[at], spans.end_ns[at]];
	if (start === undefined || end === undefined) return [];
	const lasted = formatDuration(end - start);
	const length =
		states.length > 1 ? stateLine(states[spans.state[at] ?? 0] ?? "", lasted) : { label: "Lasts", value: lasted };
	return [
		...labelLines(reply, spans.label[at]),
		...(end > start ? [length] : []),
		{ label: end > start ? "From" : "At", value: formatTime(start) },
	];
}

function pixelLines(reply: LanesReply, { pixels }: Lane, states: string[], spot: Spot): TipLine[] {
	const bucket = bucketAt(reply, spot.time);
	const shares = states.flatMap((state, at) => {
		const cover = pixels?.cover[at]?.[bucket];
		return cover ? [stateLine(state, `${cover}%`)] : [];
	});
	const when = {
		label: `${formatDuration(reply.step_ns)} from`,
		value: formatTime(bucketStart(reply, bucket), reply.step_ns),
	};
	return shares.length ? [...labelLines(reply, pixels?.label[bucket]), ...shares, when] : [];
}

export function laneTip(reply: LanesReply, lane: Lane, name: string, states: string[], spot: Spot): Tip | null {
	const lines = lane.spans ? spanLines(reply, lane.spans, states, spot) : pixelLines(reply, lane, states, spot);
	const news = lines.filter(({ label, strong }) => !(strong && name.includes(label)));
	return lines.length ? { title: name, lines: news, hint: "Click for the event" } : null;
}
