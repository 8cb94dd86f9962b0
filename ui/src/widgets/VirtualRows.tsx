// A scrolling list that renders only the rows in sight.
//
// Browsers cap an element's height at some millions of pixels. Past MOST_PX the scroll bar is a scaled model of the
// list, and the wheel moves the list itself so that a notch is still a few rows.
import type { ComponentChildren, HTMLAttributes, TargetedEvent } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { clamp } from "../time/range";
import { useSize } from "./useSize";

export const ROW_PX = 22;
const MOST_PX = 4_000_000;

interface Props extends Omit<HTMLAttributes<HTMLDivElement>, "children"> {
	count: number;
	head: ComponentChildren;
	headPx: number;
	/** A row to keep in sight whenever this object changes. */
	reveal?: { row: number; centre?: boolean } | null;
	/** The rows from `first` up to `end`. */
	children: (first: number, end: number) => ComponentChildren;
}

export function VirtualRows({ count, head, headPx, reveal, children, ...rest }: Props) {
	const scroller = useRef<HTMLDivElement>(null);
	const room = Math.max(0, useSize(scroller).height - headPx);
	const [wanted, setWanted] = useState(0);
	const ownScroll = useRef(-1);

	const height = Math.min(count * ROW_PX, MOST_PX);
	const most = Math.max(0, count * ROW_PX - room);
	const ratio = count * ROW_PX > MOST_PX ? most / (height - room) : 1;
	const offset = clamp(wanted, 0, most);

	const moveTo = (target: number) => {
		const element = scroller.current;
		if (!element) return;
		const bounded = clamp(target, 0, most);
		element.scrollTop = bounded / ratio;
		ownScroll.current = element.scrollTop;
		setWanted(bounded);
	};
	const onScroll = (event: TargetedEvent<HTMLDivElement>) => {
		const top = event.currentTarget.scrollTop;
		if (top === ownScroll.current) return;
		ownScroll.current = top;
		setWanted(top * ratio);
	};
	const onWheel = (event: WheelEvent) => {
		if (ratio === 1 || event.ctrlKey || event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY)) return;
		event.preventDefault();
		moveTo(offset + event.deltaY * (event.deltaMode ? ROW_PX : 1));
	};

	useLayoutEffect(() => {
		if (ratio > 1) moveTo(offset);
	}, [ratio]);
	useLayoutEffect(() => {
		if (!reveal || !room) return;
		const top = reveal.row * ROW_PX;
		if (top >= offset && top + ROW_PX <= offset + room) return;
		moveTo(reveal.centre ? top - room / 2 : clamp(offset, top + ROW_PX - room, top));
	}, [reveal, room > 0]);

	const first = Math.floor(offset / ROW_PX);
	const end = Math.min(count, Math.ceil((offset + room) / ROW_PX));
	return (
		<div {...rest} ref={scroller} onScroll={onScroll} onWheel={onWheel}>
			<div class="rows-extent" style={{ height: Math.max(height, room) + headPx }}>
				<div class="rows-window" style={{ height: room + headPx }}>
					{head}
					<div class="rows-body" style={{ marginTop: first * ROW_PX - offset }}>
						{children(first, end)}
					</div>
				</div>
			</div>
		</div>
	);
}
