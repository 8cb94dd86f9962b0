// Has the server index the opening graphs while the page lays itself out, which takes about as long.
import { call, pause, wire } from "../api/client";
import { chartSource, isPlotted } from "../state/panels";
import { visible } from "../state/store";
import { LANE_PX, type Panel } from "../state/view";
import { drawingOf } from "./charts";

const options = { urgency: "graph" } as const;

function askOf(panel: Panel): Promise<unknown>[] {
	const { chart } = panel;
	if (!chart || panel.folded) return [];
	const least = { source: chartSource(panel), range: wire(visible.peek()), buckets: 1 };
	if (chart.kind === "spans")
		return [
			call("lanes", { ...least, graph: chart.name, offset: 0, limit: Math.ceil(panel.height / LANE_PX) }, options),
		];
	return chart.measures
		.map((term) => drawingOf(panel, chart, term))
		.filter((drawing) => !isPlotted(drawing))
		.map(({ measure }) => call("series", { ...least, group: chart.group, measure }, options));
}

/** Resolves once the calls are on their way. A graph that fails says so when it asks for itself. */
export function prepareGraphs(panels: Panel[]) {
	void Promise.allSettled(panels.flatMap(askOf));
	return pause(0);
}
