// The time axis above the graphs, with a bar that shows which part of the trace is in view.
import type { RefObject } from "preact";
import { CommandButton } from "../commands/CommandButton";
import type { TimeSurface } from "../draw/shapes";
import { histories, selection, tab, visible, zoomTo } from "../state/store";
import { trace } from "../state/trace";
import { formatDuration, formatTime } from "../text/values";
import { clamp, fraction, length, shift, timeAt, type Range } from "../time/range";
import { timeTicks } from "../time/ticks";
import { followDrag } from "../widgets/drag";
import { Plot } from "./Plot";
import { litStretches, spotlight } from "./spotlight";

/** The selection's length as text, and where that goes; null if the selection is out of view. */
function pillOf({ context, x, width, snap }: TimeSurface, selected: Range | null) {
	if (!selected || x(selected.end) < 0 || x(selected.start) > width) return null;
	const text = formatDuration(length(selected));
	const wide = context.measureText(text).width + 12;
	const middle = (Math.max(x(selected.start), 0) + Math.min(x(selected.end), width)) / 2;
	return { text, wide, left: snap(clamp(middle - wide / 2, 0, width - wide)) };
}

function paintTicks(surface: TimeSurface, selected: Range | null) {
	const { context, range, width, height, x, dot, palette } = surface;
	const { step, times } = timeTicks(range, width);
	const pill = pillOf(surface, selected);
	for (const time of times) {
		const text = formatTime(time, step);
		const [left, right] = [x(time) + 5, x(time) + context.measureText(text).width + 7];
		context.fillStyle = palette.line;
		context.fillRect(x(time), 4, dot, height);
		context.fillStyle = palette.soft;
		const covered = pill && right > pill.left && left < pill.left + pill.wide;
		if (right < width && !covered) context.fillText(text, left, height / 2);
	}
}

function paintPill(surface: TimeSurface, selected: Range | null) {
	const { context, height, palette } = surface;
	const pill = pillOf(surface, selected);
	if (!pill) return;
	context.fillStyle = palette.accent;
	context.beginPath();
	context.roundRect(pill.left, height / 2 - 8, pill.wide, 16, 8);
	context.fill();
	context.fillStyle = palette.surface;
	context.fillText(pill.text, pill.left + 6, height / 2 + 0.5);
}

function WindowBar() {
	const range = visible.value;
	const onPointerDown = (press: PointerEvent) => {
		const box = (press.currentTarget as Element).getBoundingClientRect();
		const timeOf = (event: PointerEvent) => timeAt(trace.whole, (event.clientX - box.left) / box.width);
		const held = press.target === press.currentTarget ? timeAt(range, 0.5) : timeOf(press);
		const move = (event: PointerEvent) => zoomTo(shift(range, timeOf(event) - held), "pan");
		followDrag(press, { move, click: move });
	};
	const [left, right] = [fraction(trace.whole, range.start), fraction(trace.whole, range.end)];
	return (
		<div class="window-bar" title="The part of the trace in view" onPointerDown={onPointerDown}>
			<i
				style={{ left: `min(${left * 100}%, 100% - 8px)`, width: `${(right - left) * 100}%` }}
				hidden={right - left === 1}
			/>
		</div>
	);
}

export function Ruler({ axis }: { axis: RefObject<HTMLDivElement> }) {
	const [selected, lit] = [selection.value, spotlight.value];
	const paintOver = (surface: TimeSurface) => {
		paintPill(surface, selected);
		surface.context.fillStyle = surface.palette.spot;
		for (const [left, right] of lit ? litStretches(surface, lit) : [])
			surface.context.fillRect(left, surface.height - 3, right - left, 3);
	};
	return (
		<div class="ruler">
			<div class="gutter toolbar">
				<CommandButton id="zoomToSelection" icon="zoomIn" label="Zoom" disabled={!selected} />
				<CommandButton id="zoomOut" icon="zoomOut" disabled={!tab.value.window} />
				<CommandButton id="zoomWhole" icon="whole" disabled={!tab.value.window} />
				<span class="grow" />
				<CommandButton id="undo" icon="undo" disabled={!histories.value[tab.value.id]?.past.length} />
				<CommandButton id="redo" icon="redo" disabled={!histories.value[tab.value.id]?.future.length} />
			</div>
			<div class="ruler-axis" ref={axis}>
				<WindowBar />
				<Plot label="Time axis" paint={(surface) => paintTicks(surface, selected)} paintOver={paintOver} ownHighlight />
			</div>
		</div>
	);
}
