// The rows of a pivot table, with the mouse and keys that move among them. The pivot and the callers both use it.
import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { PivotRow, RowPath } from "../api/types";
import { plural } from "../text/values";
import { clamp } from "../time/range";
import { Icon } from "../widgets/Icon";
import { openMenu, openMenuAt, type MenuEntry } from "../widgets/Menu";
import { Failure, notify, notifyFailure } from "../widgets/Notices";
import { ROW_PX, VirtualRows } from "../widgets/VirtualRows";
import { pathOf, samePath, type Line, type Outline } from "./tree";
import type { PivotState, Rows } from "./usePivot";

/** The row that keys act on. A new object scrolls it into sight. */
export interface Cursor {
	path: RowPath;
	centre?: boolean;
}

export type KnownLine = Line & { row: PivotRow };

interface Props {
	label: string;
	class: string;
	state: PivotState;
	/** CSS grid columns. */
	template: string;
	head: ComponentChildren;
	headPx: number;
	name: (row: PivotRow) => ComponentChildren;
	cells: (row: PivotRow | undefined) => ComponentChildren;
	cursor: Cursor | null;
	chosen: RowPath[];
	/** The cursor has moved to `line`. `lines` replace the choice, or else that one line toggles. */
	onChoose: (line: KnownLine, lines: KnownLine[] | "toggle") => void;
	onEnter?: (line: KnownLine) => boolean;
	menu: () => MenuEntry[];
}

const MOST_CHOSEN = 1000;

const isKnown = (line: Line | undefined): line is KnownLine => line?.row !== undefined;

/** An only child hardly steps in, so that a deep stack stays in sight. */
const indentOf = ({ ancestors }: Line) =>
	ancestors.slice(1).reduce((sum, { childCount }, depth) => sum + (childCount === 1 && depth > 1 ? 6 : 13), 2);

function linesFrom(outline: Outline, first: number, end: number): Line[] {
	return Array.from({ length: Math.max(0, end - first) }, (_, at) => outline.line(first + at)).filter(
		(line) => line !== undefined,
	);
}

function Fetcher({ rows, lines }: { rows: Rows; lines: Line[] }) {
	useLayoutEffect(() => rows.want(lines));
	return null;
}

export function TreeGrid({ state, cursor, chosen, onChoose, ...props }: Props) {
	const { rows, outline, error, stale } = state;
	const at = cursor && outline ? outline.numberOf(cursor.path) : -1;
	const anchor = useRef(0);
	const [reveal, setReveal] = useState<{ row: number; centre?: boolean } | null>(null);
	// A line that keys have reached before its page has.
	const [awaited, setAwaited] = useState<number | null>(null);

	useLayoutEffect(() => {
		if (at >= 0) setReveal({ row: at, centre: cursor?.centre });
	}, [cursor, rows]);

	// Counts moves, so that a choice which had to wait for its pages does not undo a later one.
	const moves = useRef(0);
	const extendTo = async (shown: Outline, wanted: number) => {
		const move = moves.current;
		// The cursor may have been put on its row by a search, or by the hottest path.
		if (at >= 0 && chosen.length <= 1) anchor.current = at;
		const from = Math.min(anchor.current, shown.count - 1);
		const target = clamp(wanted, from - MOST_CHOSEN + 1, from + MOST_CHOSEN - 1);
		if (target !== wanted) notify(`At most ${plural(MOST_CHOSEN, "row")} can be chosen`);
		const lines = () => linesFrom(shown, Math.min(from, target), Math.max(from, target) + 1);
		if (!lines().every(isKnown)) await rows?.fill(lines());
		const line = shown.line(target);
		if (move === moves.current && isKnown(line)) onChoose(line, lines().filter(isKnown));
	};

	const goTo = (number: number, how: { shiftKey?: boolean; ctrlKey?: boolean; metaKey?: boolean } = {}) => {
		if (!outline) return;
		const target = clamp(number, 0, outline.count - 1);
		const line = outline.line(target);
		moves.current++;
		setAwaited(line && !line.row && !how.shiftKey ? target : null);
		if (how.shiftKey) {
			extendTo(outline, target).catch(notifyFailure);
		} else if (!isKnown(line)) {
			setReveal({ row: target });
		} else {
			anchor.current = target;
			onChoose(line, how.ctrlKey || how.metaKey ? "toggle" : [line]);
		}
	};
	useLayoutEffect(() => {
		if (awaited !== null && isKnown(outline?.line(awaited))) goTo(awaited);
	}, [outline]);

	const isOpen = (line: Line) => line.parent.open.has(line.index);
	const setOpen = (line: Line, open: boolean) => void rows?.setOpen(line, open).catch(notifyFailure);
	const enter = (line: KnownLine) => {
		if (!props.onEnter?.(line)) setOpen(line, !isOpen(line));
	};

	const onKeyDown = (event: KeyboardEvent) => {
		if (event.target !== event.currentTarget || !outline || event.altKey) return;
		const element = event.currentTarget as HTMLElement;
		const page = Math.floor((element.clientHeight - props.headPx) / ROW_PX) - 1;
		const from = awaited ?? at;
		const line = outline.line(at);
		const target = {
			ArrowDown: from + 1,
			ArrowUp: from - 1,
			PageDown: from + page,
			PageUp: from - page,
			Home: 0,
			End: Infinity,
		}[event.key];
		if (target !== undefined) goTo(target, { shiftKey: event.shiftKey });
		else if (!["ArrowRight", "ArrowLeft", "Enter", " ", "ContextMenu"].includes(event.key)) return;
		else if (!isKnown(line)) goTo(0);
		else if (event.key === "ArrowRight" && isOpen(line)) goTo(at + 1);
		else if (event.key === "ArrowLeft" && !isOpen(line))
			goTo(line.parent.path.length ? outline.numberOf(line.parent.path) : at);
		else if (event.key.startsWith("Arrow")) setOpen(line, event.key === "ArrowRight");
		else if (event.key === "ContextMenu") {
			const box = (element.querySelector(".cursor") ?? element).getBoundingClientRect();
			openMenuAt({ x: box.left + 60, y: box.bottom }, props.menu);
		} else enter(line);
		event.preventDefault();
	};

	const renderLine = (line: Line, number: number) => {
		const path = pathOf(line);
		const selected = isKnown(line) && chosen.some((other) => samePath(other, path));
		const opens = isKnown(line) && line.row.kind !== "event";
		const onContextMenu = (event: MouseEvent) => {
			if (!selected) goTo(number);
			openMenu(event, props.menu);
		};
		return (
			<div
				key={number}
				role="row"
				class={number === at ? "row cursor" : "row"}
				aria-selected={selected}
				aria-level={line.ancestors.length}
				aria-rowindex={number + 1}
				aria-expanded={opens ? isOpen(line) : undefined}
				onClick={(event) => goTo(number, event)}
				onDblClick={() => isKnown(line) && enter(line)}
				onContextMenu={onContextMenu}
			>
				<div role="rowheader" class="cell name" style={{ paddingLeft: `min(${indentOf(line)}px, 70%)` }}>
					<span
						class="twisty"
						onClick={() => setOpen(line, !isOpen(line))}
						onDblClick={(event) => event.stopPropagation()}
					>
						{opens && <Icon name={isOpen(line) ? "down" : "right"} />}
					</span>
					{line.row ? props.name(line.row) : <i class="skeleton" />}
				</div>
				{props.cells(line.row)}
			</div>
		);
	};

	return (
		<div class={`grid-frame ${props.class}`}>
			<VirtualRows
				role="treegrid"
				class="grid"
				aria-label={props.label}
				aria-busy={stale}
				aria-rowcount={outline?.count}
				aria-multiselectable
				tabIndex={0}
				style={{ "--template": props.template }}
				count={outline?.count ?? 0}
				head={props.head}
				headPx={props.headPx}
				{...{ reveal, onKeyDown }}
			>
				{(first, end) => {
					if (!rows || !outline) return null;
					const lines = linesFrom(outline, first, end);
					return [
						<Fetcher key="fetcher" rows={rows} lines={stale ? [] : lines} />,
						...lines.map((line, offset) => renderLine(line, first + offset)),
					];
				}}
			</VirtualRows>
			{error ? (
				<Failure message={error} />
			) : (
				!stale && outline?.count === 0 && <p class="empty">No events in this range pass the filters.</p>
			)}
			{!rows && !error && <p class="empty late">Reading…</p>}
		</div>
	);
}
