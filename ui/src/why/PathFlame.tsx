// The flame graph of elapsed time. All its boxes are here, so zooming needs no call.
import { useMemo, useRef, useState } from "preact/hooks";
import type { WhyReply } from "../api/why";
import { Canvas } from "../draw/Canvas";
import { BOX_PX, paintFlame } from "../draw/flame";
import { placeBoxes, type Box } from "../stacks/boxes";
import { readable } from "../text/names";
import { formatDuration, formatShare } from "../text/values";
import { hideTip, showTip } from "../widgets/Tooltip";
import { useSize } from "../widgets/useSize";

function place({ labels, kinds, depth, total }: WhyReply["flame"]): Box[] {
	const boxes = { label: [...labels.keys()], depth, total, self: [] };
	return placeBoxes({ labels, kinds, steps: [], top_steps: {}, boxes });
}

/** The box with all that is below it, and its callers at the same width. */
function zoomed(boxes: Box[], to: Box | undefined): Box[] {
	if (!to) return boxes;
	const overlaps = (box: Box) => box.left < to.left + to.total && box.left + box.total > to.left;
	return boxes
		.filter(overlaps)
		.map((box) => (box.depth < to.depth ? { ...box, left: 0, total: to.total } : { ...box, left: box.left - to.left }));
}

export function PathFlame({ flame }: Pick<WhyReply, "flame">) {
	const all = useMemo(() => place(flame), [flame]);
	const [zoom, setZoom] = useState<Box>();
	const [offset, setOffset] = useState(0);
	const scroller = useRef<HTMLDivElement>(null);
	const { height } = useSize(scroller);
	const [boxes, whole] = [zoomed(all, zoom), all[0]?.total ?? 0];

	const boxAt = (event: MouseEvent) => {
		const depth = Math.floor((event.offsetY + offset) / BOX_PX);
		const part = event.offsetX / (event.currentTarget as Element).clientWidth;
		const time = (zoom?.left ?? 0) + part * (zoom?.total ?? whole);
		return all.find((box) => box.depth === depth && time >= box.left && time < box.left + box.total);
	};
	const onPointerMove = (event: PointerEvent) => {
		const box = boxAt(event);
		const value = box ? `${formatDuration(box.total)} · ${formatShare(box.total, whole)}` : "";
		const lines = [{ label: "Elapsed", value }];
		showTip(event, box ? { title: readable(box.label), lines, hint: "Double-click to zoom" } : null);
	};
	const picture = { boxes, offset, zoomDepth: zoom?.depth ?? 0, search: "", chosen: undefined };
	const depth = boxes.reduce((most, box) => Math.max(most, box.depth + 1), 0);
	return (
		<div class="grid-frame">
			<div ref={scroller} class="flame" tabIndex={0} onScroll={(event) => setOffset(event.currentTarget.scrollTop)}>
				<div style={{ height: Math.max(height, depth * BOX_PX) }}>
					<div class="flame-window" style={{ height }}>
						<Canvas
							role="img"
							aria-label="Flame graph of elapsed time"
							paint={(surface) => paintFlame(surface, picture)}
							onDblClick={(event) => setZoom(boxAt(event))}
							onPointerLeave={hideTip}
							onPointerMove={onPointerMove}
						/>
					</div>
				</div>
			</div>
			{zoom?.parent && (
				<button class="chip lifted zoom-out" onClick={() => setZoom(undefined)}>
					Zoom out <small>showing {formatShare(zoom.total, whole)}</small>
				</button>
			)}
		</div>
	);
}
