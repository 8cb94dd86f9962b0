// What the mouse does over anything that lies along the time axis.
import { signal } from "@preact/signals";
import { commandItem } from "../commands/registry";
import { changeTab, selection, visible, zoomTo } from "../state/store";
import { between, clamp, length, scale, shift, timeAt } from "../time/range";
import { followDrag } from "../widgets/drag";
import { hideTip } from "../widgets/Tooltip";

/** Where the pointer is across the axis, from 0 to 1. */
export const hovered = signal<number | null>(null);

export interface Spot {
	time: number;
	y: number;
	width: number;
	height: number;
	/** How much time one pixel is. */
	pixelNs: number;
}

const boxOf = (event: Event) => (event.currentTarget as Element).getBoundingClientRect();

export function spotOf(event: MouseEvent, box = boxOf(event)): Spot {
	const time = timeAt(visible.peek(), clamp((event.clientX - box.left) / box.width, 0, 1));
	const { width, height } = box;
	return { time, y: event.clientY - box.top, width, height, pixelNs: length(visible.peek()) / width };
}

const GRIP_PX = 4;

/** If the spot is on one edge of the selection, the other edge. */
export function oppositeEdge({ time, pixelNs }: Spot): number | undefined {
	const selected = selection.peek();
	if (!selected) return undefined;
	if (Math.abs(time - selected.end) < GRIP_PX * pixelNs) return selected.start;
	return Math.abs(time - selected.start) < GRIP_PX * pixelNs ? selected.end : undefined;
}

/** The roundest time within a pixel, so that a range reads well and can be typed again. */
function rounded({ time, pixelNs }: Spot): number {
	const step = 10 ** Math.max(0, Math.floor(Math.log10(pixelNs)));
	return clamp(Math.round(time / step) * step, visible.peek().start, visible.peek().end);
}

function dragToPan(press: PointerEvent) {
	const [before, { pixelNs }] = [visible.peek(), spotOf(press)];
	followDrag(press, { move: (event) => zoomTo(shift(before, (press.clientX - event.clientX) * pixelNs), "pan") });
}

export function onAxisPress(press: PointerEvent, click?: (spot: Spot) => void) {
	if (press.button === 2) return;
	hideTip();
	if (press.shiftKey || press.button === 1) {
		press.preventDefault();
		dragToPan(press);
		return;
	}
	const box = boxOf(press);
	const anchor = oppositeEdge(spotOf(press)) ?? rounded(spotOf(press));
	followDrag(press, {
		move(event) {
			const range = between(anchor, rounded(spotOf(event, box)));

			changeTab({ selection: length(range) ? range : null });
		},
		click: (event) => (click ? click(spotOf(event, box)) : changeTab({ selection: null })),
	});
}

const LINE_PX = 30;

/** Returns the distance to scroll if the wheel was not zooming or panning. */
export function onAxisWheel(event: WheelEvent): number {
	const unit = event.deltaMode ? LINE_PX : 1;
	const [across, down] = [event.deltaX * unit, event.deltaY * unit];
	const { time, pixelNs } = spotOf(event);
	if (event.ctrlKey || event.metaKey) {
		// A touchpad's pinch comes as many small steps, and a wheel's notch as one large one.
		zoomTo(scale(visible.peek(), Math.exp(clamp(down, -35, 35) / 100), time), "wheel");
	} else if (event.shiftKey || Math.abs(across) > Math.abs(down)) {
		const by = (across || down) * pixelNs;
		zoomTo(shift(visible.peek(), Math.sign(by) * Math.ceil(Math.abs(by))), "wheel");
	} else return down;
	event.preventDefault();
	hideTip();
	return 0;
}

export const timeMenu = () =>
	(["why", "zoomToSelection", "zoomIn", "zoomOut", "zoomWhole", "undo", "typeRange", "clear"] as const).map(
		commandItem,
	);
