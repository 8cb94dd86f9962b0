// The scrolling canvas of a flame graph.
import type { ComponentChildren, HTMLAttributes, RefObject } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import { Canvas } from "../draw/Canvas";
import { BOX_PX, paintFlame, type FlamePicture } from "../draw/flame";
import { formatShare } from "../text/values";
import { hideTip, showTip, type Tip } from "../widgets/Tooltip";
import { useSize } from "../widgets/useSize";
import { boxAt, type Box } from "./boxes";

interface Props extends Omit<FlamePicture, "offset"> {
	scroller: RefObject<HTMLDivElement>;
	attributes: HTMLAttributes<HTMLDivElement>;
	/** The weight before any zoom. */
	whole: number;
	tipOf: (box: Box) => Tip;
	onZoom: (box: Box | undefined) => void;
	onPick?: (box: Box | undefined) => void;
	onMenu?: (box: Box | undefined, event: MouseEvent) => void;
	children?: ComponentChildren;
}

// How many of its callers stay in sight above the box that is zoomed to.
const CONTEXT_ROWS = 2;

export function FlameCanvas({
	scroller,
	attributes,
	whole,
	tipOf,
	onZoom,
	onPick,
	onMenu,
	children,
	...picture
}: Props) {
	const { boxes, zoomDepth } = picture;
	const { height } = useSize(scroller);
	const [offset, setOffset] = useState(0);
	useLayoutEffect(() => {
		scroller.current?.scrollTo({ top: (zoomDepth - CONTEXT_ROWS) * BOX_PX });
		return hideTip;
	}, [zoomDepth]);
	const under = (event: MouseEvent) => boxAt(boxes, event, offset);
	const onPointerMove = (event: PointerEvent) => {
		const box = under(event);
		showTip(event, box ? tipOf(box) : null);
	};
	const depth = boxes.reduce((most, box) => Math.max(most, box.depth + 1), 0);
	return (
		<div class="grid-frame">
			<div
				ref={scroller}
				class="flame"
				tabIndex={0}
				onScroll={(event) => setOffset(event.currentTarget.scrollTop)}
				{...attributes}
			>
				<div style={{ height: Math.max(height, depth * BOX_PX) }}>
					<div class="flame-window" style={{ height }}>
						<Canvas
							paint={(surface) => whole && paintFlame(surface, { ...picture, offset })}
							onClick={(event) => onPick?.(under(event))}
							onDblClick={(event) => onZoom(under(event))}
							onContextMenu={(event) => onMenu?.(under(event), event)}
							onPointerMove={onPointerMove}
							onPointerLeave={hideTip}
						/>
					</div>
				</div>
			</div>
			{zoomDepth > 0 && (
				<button class="chip lifted zoom-out" onClick={() => onZoom(undefined)}>
					Zoom out <small>showing {formatShare(boxes[0]?.total ?? 0, whole)}</small>
				</button>
			)}
			{children}
		</div>
	);
}
