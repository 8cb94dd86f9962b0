// A canvas on the shared time axis, with what all graphs have in common: grid, highlight, selection and mouse.
import type { SeriesReply } from "../api/types";
import { shownBaseline } from "../compare/baseline";
import { Canvas, type Surface } from "../draw/Canvas";
import { fade, overTime, type TimeSurface } from "../draw/shapes";
import { gaps } from "../state/information";
import { selection, visible } from "../state/store";
import type { Range } from "../time/range";
import { timeTicks } from "../time/ticks";
import { openMenu } from "../widgets/Menu";
import { Failure } from "../widgets/Notices";
import { hideTip, showTip, type Tip } from "../widgets/Tooltip";
import { hovered, onAxisPress, onAxisWheel, oppositeEdge, spotOf, timeMenu, type Spot } from "./pointer";
import { litStretches, spotlight } from "./spotlight";

interface Props {
	label: string;
	paint: (surface: TimeSurface) => void;
	/** What goes over the highlight. */
	paintOver?: (surface: TimeSurface) => void;
	/** The graph shows the chosen rows in a way of its own. */
	ownHighlight?: boolean;
	tipAt?: (spot: Spot) => Tip | null;
	onClick?: (spot: Spot) => void;
	onDoubleClick?: (spot: Spot) => void;
	onScroll?: (by: number, event: WheelEvent) => void;
	state?: { reply: unknown; error: string | null; stale: boolean };
	/** Why there is nothing to see. */
	empty?: string | false;
}

function paintGrid({ context, range, width, height, x, dot, palette }: TimeSurface) {
	context.fillStyle = palette.grid;
	for (const time of timeTicks(range, width).times) context.fillRect(x(time), 0, dot, height);
}

function paintGaps({ context, x, height, dot, palette }: TimeSurface, lost: Range[]) {
	// As one shape, so that the gaps of several CPUs do not darken where they overlap.
	context.beginPath();
	for (const { start, end } of lost) context.rect(x(start), 0, Math.max(x(end) - x(start), dot), height);
	context.fillStyle = palette.gap;
	context.fill();
}

function paintSpotlight(surface: TimeSurface, lit: SeriesReply) {
	let from = 0;
	for (const [left, right] of litStretches(surface, lit)) {
		fade(surface, from, left);
		from = right;
	}
	fade(surface, from, surface.width);
}

function paintStretch({ context, x, height }: TimeSurface, stretch: Range, fill: string, edge: string) {
	const [left, right] = [x(stretch.start), x(stretch.end)];
	context.fillStyle = fill;
	context.fillRect(left, 0, right - left, height);
	context.fillStyle = edge;
	context.fillRect(left - 1, 0, 1, height);
	context.fillRect(right, 0, 1, height);
}

function HoverLine() {
	return hovered.value === null ? null : <i class="hover-line" style={{ left: `${hovered.value * 100}%` }} />;
}

export function Plot(props: Props) {
	const { label, paint, paintOver, ownHighlight, tipAt, onClick, onDoubleClick, onScroll, state, empty } = props;
	const [range, selected, lit, lost] = [visible.value, selection.value, spotlight.value, gaps.value];
	const before = shownBaseline.value;
	const paintAll = (plain: Surface) => {
		const surface = overTime(plain, range);
		paintGrid(surface);
		paintGaps(surface, lost);
		paint(surface);
		if (lit && !ownHighlight) paintSpotlight(surface, lit);
		if (before) paintStretch(surface, before, surface.palette.before, surface.palette.gold);
		if (selected) paintStretch(surface, selected, surface.palette.chosen, surface.palette.accent);
		paintOver?.(surface);
	};
	const onPointerMove = (event: PointerEvent) => {
		const spot = spotOf(event);
		hovered.value = event.offsetX / spot.width;
		(event.currentTarget as HTMLElement).style.cursor = oppositeEdge(spot) === undefined ? "" : "ew-resize";
		showTip(event, event.buttons ? null : (tipAt?.(spot) ?? null));
	};
	const onPointerLeave = () => {
		hovered.value = null;
		hideTip();
	};
	const onWheel = (event: WheelEvent) => {
		const down = onAxisWheel(event);
		if (down) onScroll?.(down, event);
	};
	const loading = state && !state.reply && !state.error;
	return (
		<div class="plot" aria-busy={state?.stale}>
			<Canvas
				role="img"
				aria-label={label}
				paint={paintAll}
				onPointerDown={(press) => onAxisPress(press, onClick)}
				onDblClick={(event) => onDoubleClick?.(spotOf(event))}
				onContextMenu={(event) => openMenu(event, timeMenu)}
				{...{ onPointerMove, onPointerLeave, onWheel }}
			/>
			<HoverLine />
			{state?.error ? <Failure message={state.error} /> : empty && <p class="empty">{empty}</p>}
			{loading && <p class="empty late">Reading…</p>}
		</div>
	);
}
