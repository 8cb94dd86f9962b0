// Who calls a function and what it calls, side by side.
import { useState } from "preact/hooks";
import type { PivotRow } from "../api/types";
import { commandItem, useCommands } from "../commands/registry";
import { inspectEvent } from "../detail/Inspector";
import { search } from "../detail/search";
import { Cell, FrameName, isFrame } from "../pivot/Cells";
import { chooseLines, copyRows, rowLabel } from "../pivot/rowActions";
import { pathOf } from "../pivot/tree";
import { TreeGrid, type Cursor, type KnownLine } from "../pivot/TreeGrid";
import { useFind } from "../pivot/useFind";
import { usePivot, type Opening } from "../pivot/usePivot";
import { mainTerm, selectionOf } from "../state/panels";
import { analysed, chosen, reshapePanel } from "../state/store";
import { tableOf } from "../state/trace";
import type { Panel } from "../state/view";
import { termTitle, termType } from "../text/terms";
import { cellUnit } from "../text/values";
import { notifyFailure } from "../widgets/Notices";
import { ForFunction } from "./ForFunction";

type Side = "callers" | "callees";

interface Props {
	panel: Panel;
	stack: string;
	name: string;
	whole: number;
	side: Side;
	/** Commands go to the side that was last used. */
	active: boolean;
	activate: () => void;
}

function CallTree({ panel, stack, name, whole, side, active, activate }: Props) {
	const term = mainTerm(panel);
	const type = termType(tableOf(panel).columns, term);
	const pivot = {
		from: selectionOf(panel, analysed.value),
		group: [{ column: stack, shape: side, function: name }],
		show: [term],
	};
	const [open, setOpen] = useState<Opening>("first");
	const [cursor, setCursor] = useState<Cursor | null>(null);
	const state = usePivot(pivot, open, setOpen);
	const { rows, outline } = state;
	const title = side === "callers" ? "Called by" : "Calls";

	const hottest = async () => rows && setCursor({ path: await rows.hottest(cursor?.path ?? []), centre: true });
	useFind(active && !state.stale ? rows?.pivot : undefined, (path) => {
		rows?.reveal(path).then((found) => setCursor({ path: found, centre: true }), notifyFailure);
	});
	const copy = () => copyRows(state, [side, term], 1);
	useCommands(() =>
		active ? { hottest: { run: hottest }, collapse: { run: () => rows?.closeAll() }, copy: { run: copy } } : {},
	);

	const onChoose = (line: KnownLine, lines: KnownLine[] | "toggle") => {
		activate();
		setCursor({ path: pathOf(line) });
		chooseLines(line, lines);
		if (line.row.event !== undefined) inspectEvent(panel.table, line.row.event);
	};
	const centreOn = (row: PivotRow | undefined) => {
		if (!isFrame(row) || row.label === name) return false;
		reshapePanel(panel.id, { function: row.label });
		return true;
	};
	const menu = () => {
		const row = cursor ? outline?.line(outline.numberOf(cursor.path))?.row : undefined;
		const centre = {
			label: "Show this function's callers and callees",
			keys: "Enter",
			disabled: !isFrame(row),
			run: () => centreOn(row),
		};
		return [centre, "", ...(["filterTo", "filterOut", "hottest", "copy"] as const).map(commandItem)];
	};
	const head = (
		<div class="row headings" role="row">
			<div class="heading" role="columnheader">
				{title}
			</div>
			<div class="heading numeric" role="columnheader">
				{termTitle(term)} <small>{cellUnit(type)}</small>
			</div>
		</div>
	);
	return (
		<TreeGrid
			label={side === "callers" ? "Callers" : "Callees"}
			class="calls"
			template="minmax(160px, 1fr) 190px"
			headPx={28}
			name={(row) =>
				isFrame(row) ? (
					<FrameName label={row.label} kernel={row.kernel} search={search.text.value} />
				) : (
					<span class="nothing cut">{rowLabel(row)}</span>
				)
			}
			cells={(row) => row && <Cell value={row.values[0]} type={type} whole={whole} />}
			chosen={active ? chosen.value.map(({ path }) => path) : []}
			onEnter={({ row }) => centreOn(row)}
			{...{ state, head, cursor, onChoose, menu }}
		/>
	);
}

export function Callers({ panel, stack }: { panel: Panel; stack: string }) {
	const [active, setActive] = useState<Side>("callers");
	return (
		<ForFunction panel={panel} stack={stack} hint="Double-click a function to see its own callers and callees">
			{(name, whole) => (
				<div class="butterfly">
					{(["callers", "callees"] as const).map((side) => (
						<CallTree
							key={`${side} ${name}`}
							{...{ panel, stack, name, whole, side }}
							active={side === active}
							activate={() => setActive(side)}
						/>
					))}
				</div>
			)}
		</ForFunction>
	);
}
