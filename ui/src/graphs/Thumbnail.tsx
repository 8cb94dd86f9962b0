// A declared graph over the whole trace, in small.
import { useMemo } from "preact/hooks";
import { wire } from "../api/client";
import type { Graph, Table } from "../api/types";
import { useQuery } from "../api/useQuery";
import { Canvas } from "../draw/Canvas";
import { paintLanes } from "../draw/lanes";
import { paintLengths, paintScatter } from "../draw/scatter";
import { extentOf, paintSeries, type SeriesKind } from "../draw/series";
import { overTime, type TimeSurface } from "../draw/shapes";
import { chartOf, chartSource, newPanel } from "../state/panels";
import { trace } from "../state/trace";
import type { Chart, Panel } from "../state/view";
import { spanColours } from "./LaneChart";
import { useScatter } from "./ScatterChart";
import { useSeries } from "./useSeries";

const SIZE = { width: 176, height: 36 };
const MOST_LANES = 12;

interface Props {
	panel: Panel;
	chart: Chart;
	graph: Graph;
}

function Picture({ paint }: { paint: (surface: TimeSurface) => void }) {
	return <Canvas paint={(surface) => paint(overTime(surface, trace.whole))} />;
}

function SmallSeries({ panel, chart, graph, kind }: Props & { kind: SeriesKind }) {
	const range = trace.whole;
	const options = { measure: graph.measure ?? "count", range, buckets: kind === "bars" ? 40 : 120, top: 6 };
	const { reply, layers } = useSeries(panel, chart, { ...options, apart: kind === "lines", urgency: "aside" });
	const paint = (surface: TimeSurface) => {
		if (!reply) return;
		const { top, signed } = extentOf(reply, layers, kind, range);
		paintSeries(surface, { reply, layers, kind, whole: range, axis: { top: top || 1, signed } });
	};
	return <Picture paint={paint} />;
}

function SmallScatter({ panel, chart, graph }: Props) {
	const options = { ...SIZE, column: graph.measure ?? "", range: trace.whole };
	const { reply, colourOf } = useScatter(panel, chart, { ...options, urgency: "aside" });
	return (
		<Picture
			paint={(surface) => reply && (graph.kind === "lengths" ? paintLengths : paintScatter)(surface, reply, colourOf)}
		/>
	);
}

function SmallLanes({ panel, graph }: Props) {
	const request = { source: chartSource(panel), graph: graph.name, range: wire(trace.whole), buckets: SIZE.width };
	const { reply } = useQuery("lanes", { ...request, offset: 0, limit: MOST_LANES }, { urgency: "aside" });
	const paint = (surface: TimeSurface) => {
		if (!reply) return;
		const lanePx = Math.min(9, surface.height / reply.lanes.length);
		const offset = (lanePx * reply.lanes.length - surface.height) / 2;
		paintLanes(surface, { reply, states: graph.states, lanePx, offset, colourOf: spanColours(panel) });
	};
	return <Picture paint={paint} />;
}

export function Thumbnail({ table, graph }: { table: Table; graph: Graph }) {
	const props = useMemo(() => ({ panel: newPanel(table, graph), chart: chartOf(graph), graph }), [table, graph]);
	if (graph.kind === "spans") return <SmallLanes {...props} />;
	return graph.kind === "scatter" || graph.kind === "lengths" ? (
		<SmallScatter {...props} />
	) : (
		<SmallSeries {...props} kind={graph.kind} />
	);
}
