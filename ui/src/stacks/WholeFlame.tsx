// A flame graph whose boxes are all at hand, so that zooming needs no call.
import type { ComponentChildren } from "preact";
import { useMemo, useRef, useState } from "preact/hooks";
import type { Tip } from "../widgets/Tooltip";
import { zoomedTo, type Box } from "./boxes";
import { FlameCanvas } from "./FlameCanvas";

interface Props {
	label: string;
	boxes: Box[];
	tipOf: (box: Box) => Omit<Tip, "hint">;
	search?: string;
	stale?: boolean;
	children?: ComponentChildren;
}

export function WholeFlame({ label, boxes, tipOf, search = "", stale, children }: Props) {
	const [zoom, setZoom] = useState({ boxes, to: boxes[0] });
	const to = zoom.boxes === boxes ? zoom.to : undefined;
	const unzoomed = (box: Box) => boxes[box.index] ?? box;
	return (
		<FlameCanvas
			scroller={useRef(null)}
			attributes={{ role: "img", "aria-label": label, "aria-busy": stale }}
			boxes={useMemo(() => (to ? zoomedTo(boxes, to) : boxes), [boxes, to])}
			whole={boxes[0]?.total ?? 0}
			zoomDepth={to?.depth ?? 0}
			chosen={undefined}
			tipOf={(box) => ({ ...tipOf(unzoomed(box)), hint: "Double-click to zoom" })}
			onZoom={(box) => setZoom({ boxes, to: box && unzoomed(box) })}
			{...{ search, children }}
		/>
	);
}
