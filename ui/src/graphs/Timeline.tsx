// The stack of graphs under one ruler.
import { useRef } from "preact/hooks";
import { panels } from "../state/store";
import { PathLanes } from "../why/PathLanes";
import { useSize } from "../widgets/useSize";
import { GraphPanel } from "./GraphPanel";
import { Ruler } from "./Ruler";
import { SpotlightKeeper } from "./spotlight";

export function Timeline() {
	const axis = useRef<HTMLDivElement>(null);
	const { width } = useSize(axis);
	return (
		<>
			<Ruler axis={axis} />
			<SpotlightKeeper />
			<PathLanes width={width} />
			{panels.value.map((panel) => (
				<GraphPanel key={panel.id} panel={panel} width={width} />
			))}
			{!panels.value.length && <p class="empty">Choose a graph in the explorer, or press ? and type its name.</p>}
		</>
	);
}
