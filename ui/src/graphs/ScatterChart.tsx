import { wire, type Urgency } from "../api/client";
import type { ScatterReply } from "../api/types";
import { useQuery } from "../api/useQuery";
import { inspectEvent } from "../detail/Inspector";
import { paintLevelLabels, paintLevels } from "../draw/axis";
import { coloursOf, palette } from "../draw/palette";
import { paintScatter, pointLevel, topOf } from "../draw/scatter";
import type { TimeSurface } from "../draw/shapes";
import { chartSource } from "../state/panels";
import { changeTab, visible } from "../state/store";
import type { Chart, Panel } from "../state/view";
import { columnTitle } from "../text/names";
import { formatKeys, formatTime, formatValue } from "../text/values";
import type { Range } from "../time/range";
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
	const subject = { source: chartSource(panel), group: chart.group, measure: column };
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

function nearest({ points }: ScatterReply, spot: Spot, top: number, shown: (series: number) => unknown) {
	let best = { at: -1, distance: REACH_PX };
	points.time_ns.forEach((time, at) => {
		const y = pointLevel({ height: spot.height, snap: Math.round }, (points.value[at] ?? 0) / top);
		const distance = Math.hypot((time - spot.time) / spot.pixelNs, y - spot.y);
		if (distance < best.distance && shown(points.series[at] ?? 0)) best = { at, distance };
	});
	return best.at;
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
	const top = reply ? topOf(reply, colourOf) : 1;

	const paint = (surface: TimeSurface) => {
		paintLevels(surface);
		if (reply) paintScatter(surface, reply, colourOf, top);
	};
	const paintOver = (surface: TimeSurface) => {
		if (reply?.points.value.length) paintLevelLabels(surface, (part) => formatValue(top * part, reply.type));
	};
	const tipAt = (spot: Spot) => {
		const at = reply ? nearest(reply, spot, top, colourOf) : -1;
		if (!reply || at < 0) return null;
		const lines = [
			{ label: columnTitle(column), value: formatValue(reply.points.value[at], reply.type) },
			{ label: "Time", value: formatTime(reply.points.time_ns[at] ?? 0) },
		];
		return { title: entries[reply.points.series[at] ?? 0]?.name ?? "Others", lines, hint: "Click for the event" };
	};
	const onClick = (spot: Spot) => {
		const event = reply?.points.event[nearest(reply, spot, top, colourOf)];
		if (event === undefined) changeTab({ selection: null });
		else inspectEvent(panel.table, event);
	};
	return (
		<div class="chart" style={{ height }}>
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
