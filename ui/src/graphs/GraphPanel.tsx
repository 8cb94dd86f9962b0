// One graph of the stack, with its heading.
import { useLayoutEffect, useRef } from "preact/hooks";
import {
	activatePanel,
	activePanel,
	addPanel,
	changePanel,
	movePanel,
	panels,
	removePanel,
	reshapePanel,
} from "../state/store";
import { newId } from "../state/panels";
import { tableOf } from "../state/trace";
import { PANEL_PX, type Chart, type Panel } from "../state/view";
import { columnTitle, readable } from "../text/names";
import { clamp } from "../time/range";
import { followDrag } from "../widgets/drag";
import { Icon } from "../widgets/Icon";
import { openMenu, type MenuEntry } from "../widgets/Menu";
import { Splitter } from "../widgets/Splitter";
import { drawingOf } from "./charts";
import { LaneChart, statesOf } from "./LaneChart";
import { ScatterChart } from "./ScatterChart";
import { SeriesChart } from "./SeriesChart";

const kindTitles = { areas: "Stacked areas", lines: "Lines", bars: "Stacked bars", scatter: "Scatter plot" };

function kindItems(panel: Panel, chart: Chart): MenuEntry[] {
	// A declared scatter plot names a bare column, which the other kinds add up.
	const measures = chart.measures.map((term) => (term === "count" || term.includes("(") ? term : `sum(${term})`));
	return (["areas", "lines", "bars", "scatter"] as const).map((kind) => ({
		label: kindTitles[kind],
		checked: chart.kind === kind,
		disabled: kind === "scatter" && measures.includes("count"),
		run: () => reshapePanel(panel.id, { chart: { ...chart, kind, measures } }),
	}));
}

function panelMenu(panel: Panel): MenuEntry[] {
	const { chart, id } = panel;
	const at = panels.value.findIndex((other) => other.id === id);
	return [
		...(chart && chart.kind !== "spans" && chart.kind !== "lengths" ? [...kindItems(panel, chart), ""] : []),
		{ label: "Move up", disabled: at === 0, run: () => movePanel(id, -1) },
		{ label: "Move down", disabled: at === panels.value.length - 1, run: () => movePanel(id, 1) },
		{ label: "Duplicate", run: () => addPanel({ ...panel, id: newId() }) },
		{ label: "Remove", run: () => removePanel(id) },
	];
}

function Charts({ panel, chart, width }: { panel: Panel; chart: Chart; width: number }) {
	if (chart.kind === "spans") return <LaneChart {...{ panel, chart, width }} />;
	if (!chart.measures.length) return <p class="chart-hint">Drag a column to the right of the blue bar to graph it.</p>;
	const shared = { panel, chart, width, height: panel.height };
	return (
		<>
			{chart.measures.map((term) => {
				const { kind, measure } = drawingOf(panel, chart, term);
				return kind === "scatter" || kind === "lengths" ? (
					<ScatterChart key={term} {...shared} column={measure} />
				) : (
					<SeriesChart key={term} {...shared} kind={kind} measure={measure} />
				);
			})}
		</>
	);
}

function LaneTools({ panel }: { panel: Panel }) {
	const states = statesOf(panel);
	return (
		<>
			{states.length > 1 &&
				states.toReversed().map((state) => (
					<span class="state-key">
						<i class="swatch" style={{ color: `var(--${state}, var(--other))` }} />
						{columnTitle(state)}
					</span>
				))}
			{Boolean(panel.chart?.group.length) && (
				<input
					class="lane-search on-hover"
					aria-label="Find lanes"
					placeholder="Find lanes"
					value={panel.laneSearch}
					onInput={(event) => changePanel(panel.id, { laneSearch: event.currentTarget.value })}
				/>
			)}
		</>
	);
}

export function GraphPanel({ panel, width }: { panel: Panel; width: number }) {
	const element = useRef<HTMLElement>(null);
	const { chart, id, folded } = panel;
	const active = activePanel.value?.id === id;
	const filtered = panel.filters.length > 0 || panel.where !== "";
	// Scrolling under a pressed button would spoil the press that made the panel active.
	useLayoutEffect(() => {
		if (active && !element.current?.matches(":hover")) element.current?.scrollIntoView({ block: "nearest" });
	}, [active]);

	const beginResize = () => {
		const before = element.current?.querySelector(".chart")?.clientHeight ?? panel.height;
		return (by: number) => changePanel(id, { height: clamp(before + by, PANEL_PX.least, PANEL_PX.most) });
	};
	const activate = () => activatePanel(id);
	// A drag in any graph selects time for the table that is showing, so there it takes a click. A click on a
	// frame selects time too.
	const onPointerDown = (press: PointerEvent) => {
		if (!(press.target instanceof HTMLCanvasElement)) activate();
		else if (press.button === 0 && chart?.kind !== "lengths") followDrag(press, { click: activate });
	};
	const menu = (event: Event) => openMenu(event, () => panelMenu(panel));
	return (
		<section ref={element} class="panel" aria-label={panel.title} aria-current={active} onPointerDown={onPointerDown}>
			<header onContextMenu={menu}>
				<button
					class="tool"
					aria-label={folded ? "Unfold" : "Fold"}
					disabled={!chart}
					onClick={() => changePanel(id, { folded: !folded })}
				>
					<Icon name={folded || !chart ? "right" : "down"} />
				</button>
				<button class="panel-title cut" title="Show its table" onClick={activate}>
					{readable(panel.title)}
				</button>
				<span class="note cut">{!panel.title.startsWith(tableOf(panel).title) && tableOf(panel).title}</span>
				{filtered && <span class="badge">Filtered</span>}
				<span class="grow" />
				{chart?.kind === "spans" && !folded && <LaneTools panel={panel} />}
				<button class="tool on-hover" aria-label="Graph options" title="Graph options" onClick={menu}>
					<Icon name="more" />
				</button>
				<button
					class="tool on-hover"
					aria-label="Remove the graph"
					title="Remove the graph"
					onClick={() => removePanel(id)}
				>
					<Icon name="close" />
				</button>
			</header>
			{chart && !folded && <Charts {...{ panel, chart, width }} />}
			{chart && !folded && <Splitter label="Height of the graph" begin={beginResize} />}
		</section>
	);
}
