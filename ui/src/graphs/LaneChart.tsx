// Lanes of spans. The names scroll in the gutter and the canvas follows, so no scroll bar shifts the time axis.
import { useRef, useState } from "preact/hooks";
import { call, wire } from "../api/client";
import type { Lane } from "../api/types";
import { useQuery } from "../api/useQuery";
import { inspect, inspectEvent } from "../detail/Inspector";
import { paintArrows, paintChosenSpans, paintDividers, paintLanes, type LanePicture } from "../draw/lanes";
import { colourOf, palette } from "../draw/palette";
import type { TimeSurface } from "../draw/shapes";
import { samePath } from "../pivot/tree";
import { chartSource } from "../state/panels";
import { changeTab, choose, chosen, inspected, selectTime, visible } from "../state/store";
import { tableOf } from "../state/trace";
import { LANE_PX, type Chart, type Panel } from "../state/view";
import { formatKeys, keyParts } from "../text/values";
import { noteLane } from "../why/asking";
import { pathOverLanes } from "../why/paint";
import { openMenu } from "../widgets/Menu";
import { laneTip, REACH_PX, spanAt } from "./laneTips";
import { filterItems } from "./Legend";
import { Plot } from "./Plot";
import { spotOf, type Spot } from "./pointer";

// Lanes are asked for in whole pages, so that scrolling a little needs no call.
const PAGE = 8;

export const statesOf = (panel: Panel) =>
	tableOf(panel).graphs.find(({ name }) => name === panel.chart?.name)?.states ?? [];

/** Spans have the colour of their label or lane. In a graph of one nameless lane they are all alike. */
export const spanColours = (panel: Panel) => (lane: Lane, label: string | undefined) => {
	if (!lane.keys.length) return panel.table === "lost" ? palette.value.bad : palette.value.accent;
	return colourOf(label ?? formatKeys(lane.keys.slice(0, 1), panel.chart?.group ?? []));
};

/** Lanes that differ only in this last key belong together, and have one name. */
const isLayered = (chart: Chart | null) => ["depth", "lane"].includes(chart?.group.at(-1) ?? "");

/** The lane without the key that tells its layer. */
const ownerOf = (chart: Chart | null, lane: Lane): Lane =>
	isLayered(chart) ? { ...lane, keys: lane.keys.slice(0, -1), path: lane.path.slice(0, -1) } : lane;

function LaneName({ panel, lane, name }: { panel: Panel; lane: Lane; name: string }) {
	// The last name is the one that tells lanes apart, so it goes where it will not be cut off.
	const parts = lane.keys.length ? keyParts(lane.keys, panel.chart?.group ?? []) : [name];
	const at = Math.max(
		0,
		parts.findLastIndex((part) => !/^\d+$/.test(part)),
	);
	const [main, ...rest] = [...parts.slice(at), ...parts.slice(0, at)];
	const isChosen = chosen.value.some(({ path }) => samePath(path, lane.path));
	return (
		<button
			class="cut"
			style={{ top: lane.index * LANE_PX }}
			title={name}
			aria-pressed={isChosen}
			disabled={!lane.path.length}
			onClick={() => choose(isChosen ? [] : [{ path: lane.path, label: name }])}
			onContextMenu={(event) => openMenu(event, () => filterItems(panel, lane.path, name))}
		>
			{main} <small>{rest.join(" · ")}</small>
		</button>
	);
}

export function LaneChart({ panel, chart, width }: { panel: Panel; chart: Chart; width: number }) {
	const gutter = useRef<HTMLDivElement>(null);
	const [offset, setOffset] = useState(0);
	const first = Math.floor(offset / LANE_PX / PAGE) * PAGE;
	const subject = { source: chartSource(panel), graph: chart.name, search: panel.laneSearch || undefined };
	const page = { offset: first, limit: Math.ceil(panel.height / LANE_PX) + PAGE + 1 };
	const request = { ...subject, ...page, range: wire(visible.value), buckets: Math.min(8192, Math.ceil(width)) };
	const query = useQuery("lanes", width ? request : null, { subject, urgency: "graph" });
	const { reply } = query;

	const states = statesOf(panel);
	const nameOf = (lane: Lane) => (lane.keys.length ? formatKeys(ownerOf(chart, lane).keys, chart.group) : panel.title);
	const owners = reply?.lanes.map((lane) => ownerOf(chart, lane)) ?? [];
	// The name of layers that have scrolled halfway out stays in sight.
	const topLane = Math.ceil(offset / LANE_PX);
	const heads = owners.filter(({ path }, at) => !at || !samePath(path, owners[at - 1]?.path ?? []));
	const laneAt = (spot: Spot) => reply?.lanes.find(({ index }) => index === Math.floor((spot.y + offset) / LANE_PX));
	const picture: LanePicture | null = reply && {
		reply,
		states,
		offset,
		lanePx: LANE_PX,
		colourOf: spanColours(panel),
	};
	const event = inspected.value?.table === panel.table ? inspected.value.reply.event : undefined;

	const paint = (surface: TimeSurface) => {
		if (picture) paintLanes(surface, picture);
		if (picture && isLayered(chart)) paintDividers(surface, picture, heads.slice(1));
	};
	const paintPath = pathOverLanes(chart.group, reply, offset);
	const paintOver = (surface: TimeSurface) => {
		paintPath(surface);
		if (picture) paintArrows(surface, picture, event);
		if (picture && event !== undefined) paintChosenSpans(surface, picture, event);
	};
	const tipAt = (spot: Spot) => {
		const lane = laneAt(spot);
		return reply && lane ? laneTip(reply, lane, nameOf(lane), states, spot) : null;
	};
	const onClick = (spot: Spot) => {
		const lane = laneAt(spot);
		const clicked = lane?.spans?.event[spanAt(lane.spans, spot)];
		const near = { time_ns: Math.round(spot.time), slack_ns: Math.ceil(REACH_PX * spot.pixelNs) };
		if (clicked !== undefined) inspectEvent(panel.table, clicked);
		else if (lane?.pixels)
			inspect(panel.table, call("pick", { ...subject, ...near, lane: lane.index }, { urgency: "graph" }));
		else changeTab({ selection: null });
	};
	const onDoubleClick = (spot: Spot) => {
		const spans = laneAt(spot)?.spans;
		const at = spans ? spanAt(spans, spot) : -1;
		const [start = 0, end = 0] = [spans?.start_ns[at], spans?.end_ns[at]];
		if (start < end) selectTime({ start, end });
	};
	const onScroll = (by: number, wheel: WheelEvent) => {
		const names = gutter.current;
		if (!names) return;
		const before = names.scrollTop;
		names.scrollTop += by;
		if (names.scrollTop !== before) wheel.preventDefault();
	};

	const extent = (reply?.lane_count ?? 0) * LANE_PX;
	return (
		<div
			class="chart"
			style={{ height: extent ? Math.min(panel.height, extent) : 2 * LANE_PX }}
			onPointerDown={(press) => noteLane(chart.group, laneAt(spotOf(press))?.keys)}
		>
			<div class="gutter lane-names" ref={gutter} onScroll={(scroll) => setOffset(scroll.currentTarget.scrollTop)}>
				<div style={{ height: extent }}>
					{owners.map(
						(lane, at) =>
							(heads.includes(lane) || lane.index === topLane) && (
								<LaneName key={lane.index} panel={panel} lane={lane} name={nameOf(reply?.lanes[at] ?? lane)} />
							),
					)}
				</div>
			</div>
			<Plot
				label={panel.title}
				state={query}
				empty={reply?.lane_count === 0 && "Nothing to show"}
				{...{ paint, paintOver, tipAt, onClick, onDoubleClick, onScroll }}
			/>
		</div>
	);
}
