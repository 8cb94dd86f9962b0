// A differential flame graph: what grew is red, and what shrank is blue.
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { ComparedStacks, CompareRequest } from "../api/compare";
import { SETTLE_MS, useQuery } from "../api/useQuery";
import { search } from "../detail/search";
import { Canvas } from "../draw/Canvas";
import { BOX_PX, paintFlame } from "../draw/flame";
import { boxAt, placeBoxes, type Box } from "../stacks/boxes";
import { readable } from "../text/names";
import { formatValue } from "../text/values";
import { Failure } from "../widgets/Notices";
import { hideTip, showTip, type Tip } from "../widgets/Tooltip";
import { useSize } from "../widgets/useSize";

/** The boxes of one node and all below it, each with its index in the reply. */
function placeBelow(stacks: ComparedStacks, top: number): { box: Box; at: number }[] {
	const base = stacks.depth[top] ?? 0;
	const end = stacks.depth.findIndex((depth, at) => at > top && depth <= base);
	const part = <T,>(column: T[]) => column.slice(top, end < 0 ? undefined : end);
	const modules = part(stacks.module);
	const labels = part(stacks.name).map((name, at) => (modules[at] ? `${modules[at]}!${name}` : name));
	const boxes = placeBoxes({
		labels,
		kinds: modules.map((module) => (module ? "user" : "group")),
		steps: [],
		top_steps: {},
		boxes: {
			label: labels.map((_, at) => at),
			depth: part(stacks.depth).map((depth) => depth - base),
			total: part(stacks.width),
			self: [],
		},
	});
	return boxes.map((box, offset) => {
		const at = top + offset;
		const [before = 0, after = 0] = [stacks.before[at], stacks.after[at]];
		box.change = (after - before) / Math.max(before, after, 1);
		if (top && !offset) box.label = readable(stacks.name[at] ?? "");
		return { box, at };
	});
}

function tipOf(stacks: ComparedStacks, at: number): Tip {
	const [before = 0, after = 0] = [stacks.before[at], stacks.after[at]];
	const amount = (value: number) => formatValue(value, stacks.type);
	const lines = [
		{ label: "Before", value: amount(before) },
		{ label: "After", value: amount(after) },
		{ label: "Change", value: (after < before ? "−" : "+") + amount(Math.abs(after - before)) },
	];
	return { title: readable(stacks.name[at] ?? ""), lines, hint: "Double-click to zoom" };
}

export function ComparedFlame({ request }: { request: CompareRequest }) {
	const { reply, error, stale } = useQuery("compare_stacks", request, { delayMs: SETTLE_MS });
	const [zoom, setZoom] = useState({ reply, top: 0 });
	const top = zoom.reply === reply ? zoom.top : 0;
	const placed = useMemo(() => (reply?.width[0] ? placeBelow(reply, top) : []), [reply, top]);
	const boxes = useMemo(() => placed.map(({ box }) => box), [placed]);
	const scroller = useRef<HTMLDivElement>(null);
	const { height } = useSize(scroller);
	const [offset, setOffset] = useState(0);
	useLayoutEffect(() => hideTip, []);
	const indexAt = (event: MouseEvent) => {
		const box = boxAt(boxes, event, offset);
		return placed.find((other) => other.box === box)?.at;
	};
	const onPointerMove = (event: PointerEvent) => {
		const at = indexAt(event);
		showTip(event, reply && at !== undefined ? tipOf(reply, at) : null);
	};
	const depth = boxes.reduce((most, box) => Math.max(most, box.depth + 1), 0);
	const picture = { boxes, offset, zoomDepth: 0, search: search.text.value, chosen: undefined };
	return (
		<div class="grid-frame">
			<div
				ref={scroller}
				class="flame"
				role="img"
				aria-label="Differential flame graph"
				aria-busy={stale}
				onScroll={(event) => setOffset(event.currentTarget.scrollTop)}
			>
				<div style={{ height: Math.max(height, depth * BOX_PX) }}>
					<div class="flame-window" style={{ height }}>
						<Canvas
							paint={(surface) => paintFlame(surface, picture)}
							onDblClick={(event) => setZoom({ reply, top: indexAt(event) ?? 0 })}
							onPointerMove={onPointerMove}
							onPointerLeave={hideTip}
						/>
					</div>
				</div>
			</div>
			{top > 0 && (
				<button class="chip lifted zoom-out" onClick={() => setZoom({ reply, top: 0 })}>
					Zoom out
				</button>
			)}
			{error ? <Failure message={error} /> : reply && !boxes.length && <p class="empty">No stacks on either side.</p>}
		</div>
	);
}
