// The pivot table's headings, and the shelf of columns that can join them.
import { signal } from "@preact/signals";
import { sortOf, withLayout, type Layout } from "../state/panels";
import { changePanel, reshapePanel } from "../state/store";
import { tableOf } from "../state/trace";
import type { Panel } from "../state/view";
import { columnTitle } from "../text/names";
import { aggregatesOf, columnType, parseTerm, termTitle, termType } from "../text/terms";
import { isNumeric, isQuantity } from "../text/values";
import { clamp } from "../time/range";
import { followDrag } from "../widgets/drag";
import { Floating, type Point } from "../widgets/Floating";
import { Icon } from "../widgets/Icon";
import { openMenu, type MenuEntry } from "../widgets/Menu";
import { BLUE, GOLD, headingsOf, rearrange, replaceHeading } from "./layout";
import { headingNote, TREE } from "./template";

const dragged = signal<{ title: string; at: Point; to: number; mark: DOMRect | null } | null>(null);

const apply = (panel: Panel, layout: Layout) => reshapePanel(panel.id, withLayout(panel, layout));

const move = (panel: Panel, from: number | string, to: number) =>
	apply(panel, rearrange(tableOf(panel).columns, panel, from, to));

const headingElements = () => [...document.querySelectorAll<HTMLElement>(".pivot [data-heading]")];

/** Where a heading would land, and the edge to mark. */
function dropPlace(x: number): { to: number; mark: DOMRect | null } {
	const boxes = headingElements().map((element) => element.getBoundingClientRect());
	const found = boxes.findIndex((box) => x < box.left + box.width / 2);
	const to = found < 0 ? boxes.length : found;
	const beside = boxes[to - 1] ?? boxes[to];
	return { to, mark: beside ? new DOMRect(to ? beside.right : beside.left, beside.top, 0, beside.height) : null };
}

function dragHeading(press: PointerEvent, panel: Panel, from: number | string, title: string, click?: () => void) {
	if (press.button !== 0) return;
	followDrag(press, {
		move: ({ clientX: x, clientY: y }) => (dragged.value = { title, at: { x, y }, ...dropPlace(x) }),
		drop({ clientX }) {
			const { to } = dropPlace(clientX);
			if (typeof from === "string" || (to !== from && to !== from + 1)) move(panel, from, to);
		},
		click,
		end: () => (dragged.value = null),
	});
}

export function DraggedHeading() {
	if (!dragged.value) return null;
	const { title, at, mark } = dragged.value;
	return (
		<div class="veil grabbing">
			{mark && <i class="drop-mark" style={{ left: mark.left, top: mark.top - 2, height: mark.height + 4 }} />}
			<Floating at={at} gap={10} class="chip lifted">
				{title}
			</Floating>
		</div>
	);
}

function sortBy(panel: Panel, term: string) {
	const old = sortOf(panel);
	const descending = old?.by === term ? !old.descending : isQuantity(termType(tableOf(panel).columns, term));
	changePanel(panel.id, { sort: { by: term, descending } });
}

function aggregateItems(panel: Panel, term: string, at: number): MenuEntry[] {
	const { aggregate: current, column } = parseTerm(term);
	if (!column) return [];
	const titles: Record<string, string> = {
		sum: "Sum",
		avg: "Average",
		min: "Minimum",
		max: "Maximum",
		median: "Median",
		peak: "Peak: the most at one moment",
		distinct: "Distinct values",
		count: "Count of known values",
	};
	const items = aggregatesOf(columnType(tableOf(panel).columns, column), tableOf(panel).lasts).map((aggregate) => ({
		label: aggregate ? (titles[aggregate] ?? `${aggregate.slice(1)}th percentile`) : "Shared value",
		checked: aggregate === current,
		run: () => apply(panel, replaceHeading(panel, at, [aggregate ? `${aggregate}(${column})` : column])),
	}));
	return ["Aggregate", ...items, ""];
}

function headingMenu(panel: Panel, term: string, at: number): MenuEntry[] {
	const headings = headingsOf(panel);
	const [gold, blue] = [headings.indexOf(GOLD), headings.indexOf(BLUE)];
	const isStack = columnType(tableOf(panel).columns, term) === "stack";
	return [
		...(at > gold ? aggregateItems(panel, term, at) : []),
		...(at < gold && isStack
			? [{ label: "Inverted", checked: panel.inverted.includes(term), run: () => invert(panel, term) }, ""]
			: []),
		{ label: "Group by it", disabled: at < gold || term === "count", run: () => move(panel, at, gold) },
		{
			label: "Show it between the bars",
			disabled: at > gold && at < blue,
			run: () => move(panel, at, at < gold ? gold + 1 : blue),
		},
		{ label: "Graph it", disabled: at > blue, run: () => move(panel, at, headings.length) },
		"",
		{ label: "Remove", keys: "Delete", run: () => apply(panel, replaceHeading(panel, at, [])) },
	];
}

export function invert(panel: Panel, column: string) {
	const others = panel.inverted.filter((other) => other !== column);
	const inverted = others.length < panel.inverted.length ? others : [...others, column];
	const open = panel.group[0] === column ? [] : (panel.open?.map((path) => path.slice(0, 1)) ?? null);
	reshapePanel(panel.id, { inverted, open, flameZoom: [] });
}

function headingProps(panel: Panel, term: string, at: number, title: string) {
	const isBar = term === GOLD || term === BLUE;
	const onKeyDown = (event: KeyboardEvent) => {
		const by = event.shiftKey ? { ArrowLeft: -1, ArrowRight: 1 }[event.key] : undefined;
		if (by) {
			const landing = clamp(at + by, 0, headingsOf(panel).length - 1);
			move(panel, at, by > 0 ? landing + 1 : landing);
			requestAnimationFrame(() => headingElements()[landing]?.focus());
		} else if (event.key === "Delete" && !isBar) apply(panel, replaceHeading(panel, at, []));
		else if ((event.key === "Enter" || event.key === " ") && !isBar) sortBy(panel, term);
		else return;
		event.preventDefault();
		event.stopPropagation();
	};
	return {
		"data-heading": term,
		tabIndex: 0,
		onKeyDown,
		onPointerDown: (press: PointerEvent) =>
			dragHeading(press, panel, at, title, isBar ? undefined : () => sortBy(panel, term)),
		onContextMenu: isBar ? undefined : (event: Event) => openMenu(event, () => headingMenu(panel, term, at)),
	};
}

function WidthGrip({ panel, name }: { panel: Panel; name: string }) {
	const onPointerDown = (press: PointerEvent) => {
		press.stopPropagation();
		const before = (press.currentTarget as Element).parentElement?.offsetWidth ?? 0;
		const resize = ({ clientX }: PointerEvent) =>
			changePanel(panel.id, { widths: { ...panel.widths, [name]: clamp(before + clientX - press.clientX, 48, 4000) } });
		followDrag(press, { move: resize });
	};
	return <i class="width-grip" onPointerDown={onPointerDown} />;
}

function SortMark({ panel, term }: { panel: Panel; term: string }) {
	const sort = sortOf(panel);
	return sort?.by === term ? <Icon name={sort.descending ? "down" : "up"} /> : null;
}

const about = (panel: Panel, term: string) =>
	tableOf(panel).columns.find(({ name }) => name === parseTerm(term).column)?.about ?? "How many events";

function TermHeading({ panel, term, at }: { panel: Panel; term: string; at: number }) {
	const type = termType(tableOf(panel).columns, term);
	const note = headingNote(panel, term);
	const props = headingProps(panel, term, at, termTitle(term));
	return (
		<div
			role="columnheader"
			class={isNumeric(type) ? "heading numeric" : "heading"}
			title={`${term}\n${about(panel, term)}`}
			{...props}
		>
			<SortMark panel={panel} term={term} />
			<span class="cut">
				{termTitle(term)} <small>{note}</small>
			</span>
			<button
				class="heading-menu"
				tabIndex={-1}
				aria-label={`Options of ${termTitle(term)}`}
				onPointerDown={(press) => press.stopPropagation()}
				onClick={props.onContextMenu}
			>
				<Icon name="more" />
			</button>
			<WidthGrip panel={panel} name={term} />
		</div>
	);
}

export function Headings({ panel }: { panel: Panel }) {
	const { group, show, graphed } = panel;
	const [gold, blue] = [group.length, group.length + show.length + 1];
	const terms = (list: string[], first: number) =>
		list.map((term, at) => <TermHeading key={term} panel={panel} term={term} at={first + at} />);
	return (
		<div class="row headings" role="row">
			<div class="heading groups" role="columnheader">
				{group.map((column, at) => (
					<span
						key={column}
						class="chip"
						title={`${about(panel, column)}\nDrag to regroup`}
						{...headingProps(panel, column, at, columnTitle(column))}
					>
						<span class="cut">{columnTitle(column)}</span> {panel.inverted.includes(column) && <small>inverted</small>}
						<SortMark panel={panel} term={column} />
					</span>
				))}
				{!group.length && <small>Drop to group</small>}
				<WidthGrip panel={panel} name={TREE} />
			</div>
			<i
				class="bar gold"
				title="Columns to the left of this bar group the rows"
				{...headingProps(panel, GOLD, gold, "Gold bar")}
			/>
			{terms(show, gold + 1)}
			<i
				class="bar blue"
				title="Columns to the right of this bar are graphed"
				{...headingProps(panel, BLUE, blue, "Blue bar")}
			/>
			{terms(graphed, blue + 1)}
			{!graphed.length && (
				<div class="heading">
					<small>Drop to graph</small>
				</div>
			)}
		</div>
	);
}

/** Every column that could be added. An amount stays on offer, since it can be shown with several aggregates. */
export function Shelf({ panel }: { panel: Panel }) {
	const { columns } = tableOf(panel);
	const shown = headingsOf(panel);
	const offers = [{ name: "count", type: "count" as const, about: "How many events" }, ...columns].flatMap((column) => {
		const spellings =
			column.name !== "count" && isQuantity(column.type)
				? aggregatesOf(column.type).map((aggregate) => `${aggregate ?? ""}(${column.name})`)
				: [column.name];
		const term = spellings.find((spelling) => !shown.includes(spelling));
		return term ? [{ ...column, term }] : [];
	});
	return (
		<div class="shelf" role="group" aria-label="Columns to add">
			<small>Click or drag to add</small>
			{offers.map(({ name, term, about: meaning }) => {
				const add = () => move(panel, term, shown.indexOf(BLUE));
				const aggregate = term === name ? "" : parseTerm(term).aggregate;
				return (
					<button
						key={name}
						class="chip"
						title={meaning}
						onPointerDown={(press) => dragHeading(press, panel, term, columnTitle(name), add)}
						onClick={(click) => click.detail === 0 && add()}
					>
						{columnTitle(name)}
						{aggregate && <small>{aggregate}</small>}
					</button>
				);
			})}
		</div>
	);
}
