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

function paintTicks({ context, range, width, height, x, dot, palette }: TimeSurface) {
	const { step, times } = timeTicks(range, width);
	for (const time of times) {
		const text = formatTime(time, step);
		context.fillStyle = palette.line;
		context.fillRect(x(time), 4, dot, height);
		context.fillStyle = palette.soft;
		if (x(time) + context.measureText(text).width + 5 < width) context.fillText(text, x(time) + 5, height / 2);
	}
}

function paintLength(surface: TimeSurface, selected: Range) {
	const { context, x, width, height, palette } = surface;
	const [left, right] = [Math.max(x(selected.start), 0), Math.min(x(selected.end), width)];
	if (right < left) return;
	const text = formatDuration(length(selected));
	const wide = context.measureText(text).width + 12;
	const start = surface.snap(clamp((left + right - wide) / 2, 0, width - wide));
	context.fillStyle = palette.surface;
	context.fillRect(left, 0, right - left, height - 3);
	context.fillStyle = palette.accent;
	context.fillRect(left, surface.snap(height / 2), right - left, 1);
	context.beginPath();
	context.roundRect(start, height / 2 - 8, wide, 16, 8);
	context.fill();
	context.fillStyle = palette.surface;
	context.fillText(text, start + 6, height / 2 + 0.5);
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
		if (selected) paintLength(surface, selected);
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
				<Plot label="Time axis" paint={paintTicks} paintOver={paintOver} ownHighlight />
			</div>
		</div>
	);
}
