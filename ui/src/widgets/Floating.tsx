import type { HTMLAttributes } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";

export interface Point {
	x: number;
	y: number;
}

const EDGE_PX = 6;

function place(at: number, gap: number, size: number, room: number) {
	const fits = at + gap + size <= room - EDGE_PX;
	return Math.max(EDGE_PX, fits ? at + gap : gap ? at - gap - size : room - EDGE_PX - size);
}

/** A box beside a point of the window, moved so that all of it shows. */
export function Floating({ at, gap = 0, ...rest }: { at: Point; gap?: number } & HTMLAttributes<HTMLDivElement>) {
	const ref = useRef<HTMLDivElement>(null);
	useLayoutEffect(() => {
		const box = ref.current;
		if (!box) return;
		box.style.left = `${place(at.x, gap, box.offsetWidth, innerWidth)}px`;
		box.style.top = `${place(at.y, gap, box.offsetHeight, innerHeight)}px`;
	});
	return <div {...rest} ref={ref} />;
}
