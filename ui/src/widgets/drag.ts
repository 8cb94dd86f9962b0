const SLACK_PX = 4;

interface Drag {
	move?: (event: PointerEvent) => void;
	/** The button came up after a drag. */
	drop?: (event: PointerEvent) => void;
	/** The button came up where it went down. */
	click?: (event: PointerEvent) => void;
	/** The drag is over, whether dropped or given up with Escape. */
	end?: () => void;
}

/** Follows the pointer from a press until it is let go, wherever it wanders. */
export function followDrag(press: PointerEvent, drag: Drag) {
	const done = new AbortController();
	const options = { signal: done.signal, capture: true };
	let moved = false;
	const finish = () => {
		done.abort();
		drag.end?.();
	};
	const move = (event: PointerEvent) => {
		moved ||= Math.hypot(event.clientX - press.clientX, event.clientY - press.clientY) >= SLACK_PX;
		if (moved) drag.move?.(event);
	};
	const release = (event: PointerEvent) => {
		(moved ? drag.drop : drag.click)?.(event);
		finish();
	};
	const escape = (event: KeyboardEvent) => {
		if (event.key !== "Escape") return;
		event.stopPropagation();
		finish();
	};
	addEventListener("pointermove", move, options);
	addEventListener("pointerup", release, options);
	addEventListener("pointercancel", finish, options);
	addEventListener("keydown", escape, options);
}
