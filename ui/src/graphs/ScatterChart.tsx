import { useRef } from "preact/hooks";
import { call, wire, type Urgency } from "../api/client";
import type { EventReply, ScatterReply } from "../api/types";
import { useQuery } from "../api/useQuery";
import { inspectEvent } from "../detail/Inspector";
import { paintLevelLabels, paintLevels } from "../draw/axis";
import { coloursOf, palette } from "../draw/palette";
import { paintPlaceGrid, paintPlaceLabels } from "../draw/places";
import { axisOf, paintLengths, paintScatter, pointLevels, type Colours } from "../draw/scatter";
import type { TimeSurface } from "../draw/shapes";
import { chartSource } from "../state/panels";
import { changeTab, selectTime, visible } from "../state/store";
import { tableOf } from "../state/trace";
import type { Chart, Panel } from "../state/view";
import { columnTitle } from "../text/names";
import { formatCount, formatKeys, formatTime, formatValue } from "../text/values";
import type { Range } from "../time/range";
import { noteBar } from "../why/asking";
import { notifyFailure } from "../widgets/Notices";
import { showTip, type Tip, type TipLine } from "../widgets/Tooltip";
import { isHidden, Legend } from "./Legend";
import { Plot } from "./Plot";
import type { Spot } from "./pointer";

const CELL_PX = 3;
const REACH_PX = 7;

interface Options {
	column: string;
	range: Range;
	width: number;
	height: number;
	urgency: Urgency;
}

export function useScatter(panel: Panel, chart: Chart, { column, range, width, height, urgency }: Options) {
	const subject = {
		source: chartSource(panel),
		group: chart.group,
		measure: column,
		lengths: chart.kind === "lengths",
	};
	const grid = { width: Math.ceil(width / CELL_PX), height: Math.ceil(height / CELL_PX) };
	const query = useQuery("scatter", width ? { ...subject, ...grid, range: wire(range) } : null, { subject, urgency });
	const series = query.reply?.series ?? [];
	const names = series.map(({ keys }) => formatKeys(keys, chart.group));
	const named = coloursOf(names);
	const entries = series.map(({ path }, at) => ({ path, name: names[at] ?? "", colour: named[at] ?? "" }));
	const colourOf = (index: number) => {
		const entry = entries[index];
		return !entry ? palette.value.other : isHidden(panel, entry.path) ? null : entry.colour;
	};
	return { ...query, entries, colourOf };
}

/** A point near the spot, or else a line. */
function nearest(reply: ScatterReply, spot: Spot, colourOf: Colours) {
	const { points, places } = reply;
	const yOf = pointLevels({ height: spot.height, snap: Math.round }, reply, colourOf);
	const bandPx = spot.height / (places?.bands.length ?? 1);
	let best = { at: -1, distance: 2 * REACH_PX };
	points.time_ns.forEach((time, at) => {
		const [across, down] = [Math.abs(time - spot.time) / spot.pixelNs, Math.abs(yOf(at) - spot.y)];
		const isLine = points.value[at] === null;
		const distance = isLine ? REACH_PX + across : Math.hypot(across, down);
		const isNear = isLine ? down <= bandPx / 2 : distance < REACH_PX;
		if (isNear && distance < best.distance && colourOf(points.series[at] ?? 0)) best = { at, distance };
	});
	return best.at;
}

/** Of the bars at the spot's time, the lowest that reaches up to it, or else the tallest. */
function barAt(reply: ScatterReply, spot: Spot, colourOf: Colours) {
	const { points } = reply;
	const yOf = pointLevels({ height: spot.height, snap: Math.round }, reply, colourOf);
	const near = [...points.time_ns.keys()].filter((at) => {
		const [start, length] = [points.time_ns[at] ?? 0, points.value[at] ?? 0];
		const slack = Math.max(0, CELL_PX * spot.pixelNs - length);
		return spot.time >= start - slack && spot.time < start + length + slack && colourOf(points.series[at] ?? 0);
	});
	near.sort((a, b) => yOf(a) - yOf(b));
	return near.findLast((at) => yOf(at) <= spot.y) ?? near[0] ?? -1;
}

/** Some of an event's columns. A place is given to the byte. */
function describe({ columns, values }: EventReply, names: string[], place: string | null): TipLine[] {
	return [...new Set(names)].flatMap((name) => {
		const at = columns.findIndex((column) => column.name === name);
		const [type, value] = [columns[at]?.type, values[at]];
		if (!type || value === null) return [];
		const isPlace = name === place && typeof value === "number";
		return [{ label: columnTitle(name), value: isPlace ? formatCount(value) : formatValue(value, type) }];
	});
}

/** A point's tip needs its event, so it is shown when that has come, if the pointer is still there. */
function useEventTips(panel: Panel, column: string, isPlace: boolean) {
	const state = useRef({ event: -1, lines: null as TipLine[] | null, show: () => {} }).current;
	const names = [...tableOf(panel).listed, column];
	return {
		linesOf(event: number, show: () => void) {
			state.show = show;
			if (state.event === event) return state.lines;
			Object.assign(state, { event, lines: null });
			call("event", { table: panel.table, event }, { urgency: "graph" }).then((reply) => {
				if (state.event !== event) return;
				state.lines = describe(reply, names, isPlace ? column : null);
				state.show();
			}, notifyFailure);
			return null;
		},
		leave: () => (state.event = -1),
	};
}

interface Props {
	panel: Panel;
	chart: Chart;
	column: string;
	width: number;
	height: number;
}

export function ScatterChart({ panel, chart, column, width, height }: Props) {
	const query = useScatter(panel, chart, { column, range: visible.value, width, height, urgency: "graph" });
	const { reply, entries, colourOf } = query;
	const tips = useEventTips(panel, column, Boolean(reply?.places));
	const pointer = useRef<PointerEvent | null>(null);
	const bars = chart.kind === "lengths";
	const pointAt = (spot: Spot) => (reply ? (bars ? barAt : nearest)(reply, spot, colourOf) : -1);

	const paint = (surface: TimeSurface) => {
		if (reply?.places) paintPlaceGrid(surface, reply.places);
		else paintLevels(surface, reply !== null && axisOf(reply, colourOf).signed);
		if (reply) (bars ? paintLengths : paintScatter)(surface, reply, colourOf);
	};
	const paintOver = (surface: TimeSurface) => {
		if (!reply?.points.value.length) return;
		if (reply.places) paintPlaceLabels(surface, reply.places, reply.type);
		else paintLevelLabels(surface, axisOf(reply, colourOf), (value) => formatValue(value, reply.type));
	};
	const tipAt = (spot: Spot): Tip | null => {
		const at = pointAt(spot);
		const event = reply?.points.event[at];
		if (!reply || event === undefined) {
			tips.leave();
			return null;
		}
		const lines = tips.linesOf(event, () => pointer.current && showTip(pointer.current, tipAt(spot))) ?? [
			{ label: "Time", value: formatTime(reply.points.time_ns[at] ?? 0) },
			{ label: columnTitle(column), value: formatValue(reply.points.value[at], reply.type) },
		];
		return {
			title: entries[reply.points.series[at] ?? 0]?.name ?? "Others",
			lines,
			hint: bars ? "Click to select its time" : "Click for the event",
		};
	};
	const onClick = (spot: Spot) => {
		const at = pointAt(spot);
		const [event, start = 0] = [reply?.points.event[at], reply?.points.time_ns[at]];
		if (event === undefined) changeTab({ selection: null });
		else if (!bars) inspectEvent(panel.table, event);
		else {
			selectTime({ start, end: start + (reply?.points.value[at] ?? 0) });
			noteBar(panel.table, event);
		}
	};
	return (
		<div
			class="chart"
			style={{ height }}
			onPointerMove={(event) => (pointer.current = event.target instanceof HTMLCanvasElement ? event : null)}
			onPointerLeave={tips.leave}
			onPointerDown={tips.leave}
		>
			<Legend panel={panel} entries={entries} />
			<Plot
				label={panel.title}
				state={query}
				empty={reply?.points.value.length === 0 && "Nothing in this range"}
				{...{ paint, paintOver, tipAt, onClick }}
			/>
		</div>
	);
}
