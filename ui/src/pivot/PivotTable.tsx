import { useLayoutEffect, useState } from "preact/hooks";
import type { Pivot, PivotRow, RowPath } from "../api/types";
import { useCommands } from "../commands/registry";
import { inspectEvent } from "../detail/Inspector";
import { search } from "../detail/search";
import { mainTerm, pivotOf, termsOf } from "../state/panels";
import { analysed, changePanel, chosen } from "../state/store";
import { tableOf } from "../state/trace";
import type { Panel } from "../state/view";
import { columnTitle } from "../text/names";
import { columnType } from "../text/terms";
import { formatValue } from "../text/values";
import { notifyFailure } from "../widgets/Notices";
import { Cell, FrameName, isFrame, Marked } from "./Cells";
import { Headings } from "./Headings";
import { chooseLines, copyRows, rowLabel, rowMenu } from "./rowActions";
import { templateOf } from "./template";
import { Outline, pathOf } from "./tree";
import { TreeGrid, type Cursor, type KnownLine } from "./TreeGrid";
import { useFind } from "./useFind";
import { usePivot, type Rows } from "./usePivot";

const HEAD_PX = 28 + 22;

/** An event under a group is named by its time, which comes as one more term. */
function withTimes(pivot: Pivot, panel: Panel): Pivot {
	const time = tableOf(panel).time_column;
	return time && pivot.group.length ? { ...pivot, show: [...pivot.show, `min(${time}) as first_ns`] } : pivot;
}

function RowName({ row, rows, panel }: { row: PivotRow; rows: Rows; panel: Panel }) {
	const text = search.text.value;
	if (isFrame(row)) return <FrameName label={row.label} kernel={row.kernel} search={text} />;
	const { group, show } = rows.pivot;
	if (row.kind === "event") {
		const time = show.at(-1)?.endsWith(" as first_ns") ? formatValue(row.values.at(-1), "time") : "";
		return <small class="cut">{time}</small>;
	}
	const column = group[row.level]?.column ?? "";
	const label = rowLabel(row, columnType(tableOf(panel).columns, column));
	// Several levels can hold the same names, so those below the first say what they are.
	const told = row.kind === "group" && (row.level > 0 || typeof row.label !== "string");
	return (
		<span class={row.kind === "group" && row.label !== null ? "group-name cut" : "nothing cut"} title={label}>
			<Marked text={label} search={text} /> {told && <small>{columnTitle(column).toLowerCase()}</small>}
		</span>
	);
}

function Values({ values, rows, panel }: { values: PivotRow["values"] | undefined; rows: Rows | null; panel: Panel }) {
	const cell = (term: string) => {
		// The rows on show may still be those of the last layout.
		const at = rows?.pivot.show.indexOf(term) ?? -1;
		const type = rows?.top.columns[at]?.type;
		if (!values || !type) return <div class="cell" />;
		const whole = panel.group.length && term === mainTerm(panel) ? rows.top.total[at] : undefined;
		return <Cell value={values[at]} type={type} whole={whole} search={search.text.value} />;
	};
	return (
		<>
			<i class="bar gold" />
			{panel.show.map(cell)}
			<i class="bar blue" />
			{panel.graphed.map(cell)}
		</>
	);
}

/** A path without the kernel's frames at its end. */
function userPart(rows: Rows, path: RowPath): RowPath {
	const outline = new Outline(rows.root);
	const inKernel = (end: number) => outline.line(outline.numberOf(path.slice(0, end + 1)))?.row?.kernel;
	return path.slice(0, path.findLastIndex((_, end) => !inKernel(end)) + 1);
}

export function PivotTable({ panel }: { panel: Panel }) {
	const pivot = withTimes(pivotOf(panel, analysed.value), panel);
	const state = usePivot(pivot, panel.open ?? "hottest", (open) => changePanel(panel.id, { open }));
	const { rows, outline, stale } = state;
	const first = chosen.value[0];
	const [cursor, setCursor] = useState<Cursor | null>(first ? { path: first.path, centre: true } : null);

	const onChoose = (line: KnownLine, lines: KnownLine[] | "toggle", centre = false) => {
		const { row } = line;
		setCursor({ path: pathOf(line), centre });
		chooseLines(line, lines);
		if (isFrame(row)) changePanel(panel.id, { function: row.label, stack: panel.group[row.level] ?? null });
		if (row.event !== undefined) inspectEvent(panel.table, row.event);
	};
	const goTo = (opening: Promise<RowPath> | undefined) =>
		opening?.then((path) => {
			const now = rows && new Outline(rows.root);
			const line = now?.line(now.numberOf(path));
			if (line?.row) onChoose({ ...line, row: line.row }, [{ ...line, row: line.row }], true);
		}, notifyFailure);

	useFind(stale ? undefined : rows?.pivot, (path) => void goTo(rows?.reveal(path)));

	// A finding, or a key pressed while the rows were loading, asks for the hottest path below a row.
	const sought = search.sought.value;
	useLayoutEffect(() => {
		if (!sought || !rows || stale) return;
		search.sought.value = null;
		void goTo(rows.hottest(sought).then((path) => userPart(rows, path)));
	}, [sought, rows, stale]);

	const grouped = !stale && panel.group.length > 0 && Boolean(outline?.count);
	const from = cursor && outline && outline.numberOf(cursor.path) >= 0 && chosen.value.length ? cursor.path : [];
	const followHottest = () => {
		focusGrid();
		if (stale) search.sought.value = from;
		else void goTo(rows?.hottest(from));
	};
	const terms = termsOf(panel);
	const heading = [...(panel.group.length ? [panel.group.join(" > ")] : []), ...terms];
	useCommands(() => ({
		hottest: { enabled: panel.group.length > 0, run: followHottest },
		collapse: { enabled: grouped, run: () => rows?.closeAll() },
		copy: {
			enabled: first !== undefined && (outline?.numberOf(first.path) ?? -1) >= 0,
			run: () => copyRows(state, heading, terms.length),
		},
	}));

	const head = (
		<>
			<Headings panel={panel} />
			<div class="row total" role="row">
				<div class="cell name" role="rowheader">
					{panel.group.length || !rows ? "Total" : formatValue(rows.top.child_count, "count")}
					{!panel.group.length && rows && <small>rows</small>}
				</div>
				<Values values={rows?.top.total.map((value) => value ?? "")} rows={rows} panel={panel} />
			</div>
		</>
	);
	return (
		<TreeGrid
			label="Pivot table"
			class="pivot"
			template={templateOf(panel, rows)}
			headPx={HEAD_PX}
			name={(row) => rows && <RowName {...{ row, rows, panel }} />}
			cells={(row) => <Values values={row?.values} rows={rows} panel={panel} />}
			chosen={chosen.value.map(({ path }) => path)}
			menu={rowMenu}
			{...{ state, head, cursor, onChoose }}
		/>
	);
}

export const focusGrid = () => document.querySelector<HTMLElement>(".detail-main [tabindex='0']")?.focus();
