import { followDrag } from "./drag";

const KEY_STEP_PX = 24;

interface Props {
	label: string;
	/** Called as a move begins; returns what to do with the distance moved down since then. */
	begin: () => (by: number) => void;
}

/** A horizontal edge that can be dragged, or moved with the arrow keys. */
export function Splitter({ label, begin }: Props) {
	const onPointerDown = (press: PointerEvent) => {
		press.preventDefault();
		press.stopPropagation();
		const apply = begin();
		followDrag(press, { move: (event) => apply(event.clientY - press.clientY) });
	};
	const onKeyDown = (event: KeyboardEvent) => {
		if (event.key !== "ArrowUp" && event.key !== "ArrowDown") return;
		event.preventDefault();
		begin()(event.key === "ArrowUp" ? -KEY_STEP_PX : KEY_STEP_PX);
	};
	return <div class="splitter" role="separator" aria-label={label} tabIndex={0} {...{ onPointerDown, onKeyDown }} />;
}
