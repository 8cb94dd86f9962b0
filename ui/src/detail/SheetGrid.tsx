import type { ComponentChildren } from "preact";
import { useMemo } from "preact/hooks";
import type { Heading, Sheet, Value } from "../api/types";
import { Cell, fittingWidth } from "../pivot/Cells";
import { readable } from "../text/names";
import { cellUnit, isNumeric } from "../text/values";
import { Icon } from "../widgets/Icon";
import { ROW_PX, VirtualRows } from "../widgets/VirtualRows";

const HEAD_PX = 28;
const ROWS_MEASURED = 100;

/** How a column is shown, if not under its own name and as its type is. */
export interface Look {
	title: string;
	/** Follows its unit. */
	per?: string;
	/** Columns go in the order of these, and 0 is the default. */
	rank?: number;
	sorted?: boolean;
	onSort?: () => void;
	cell?: (value: Value | undefined) => ComponentChildren;
}

interface Props {
	label: string;
	sheet: Sheet;
	stale?: boolean;
	looks?: Look[];
	totals?: Value[];
	search?: string;
}

const unitOf = ({ type }: Heading, look: Look | undefined) => cellUnit(type) + (look?.per ?? "");

/** Takes something for each column. */
const inOrder = <T,>(looks: Look[] | undefined, items: T[]) =>
	items
		.map((item, at) => ({ item, rank: looks?.[at]?.rank ?? 0 }))
		.sort((a, b) => a.rank - b.rank)
		.map(({ item }) => item);

function templateOf({ sheet, looks, totals = [] }: Props): string {
	const first = [totals, ...sheet.rows.slice(0, ROWS_MEASURED)];
	const widths = sheet.columns.map((column, at) => {
		const values = first.map((row) => row[at]);
		return `${fittingWidth(`${looks?.[at]?.title ?? column.name} ${unitOf(column, looks?.[at])}`, column.type, values)}px`;
	});
	return [...inOrder(looks, widths), "1fr"].join(" ");
}

function ColumnHeading({ column, look, numeric }: { column: Heading; look: Look | undefined; numeric: boolean }) {
	const Tag = look?.onSort ? "button" : "div";
	return (
		<Tag role="columnheader" class={numeric ? "heading numeric" : "heading"} onClick={look?.onSort}>
			{look?.sorted && <Icon name="down" />}
			<span class="cut">
				{readable(look?.title ?? column.name)} <small>{unitOf(column, look)}</small>
			</span>
		</Tag>
	);
}

/** Rows that are all at hand, in columns as wide as their contents. */
export function SheetGrid(props: Props) {
	const { label, sheet, stale, looks, totals, search } = props;
	const template = useMemo(() => templateOf(props), [sheet]);
	const cells = (row: Value[]) =>
		sheet.columns.map(({ type }, at) => looks?.[at]?.cell?.(row[at]) ?? <Cell value={row[at]} {...{ type, search }} />);
	const headings = sheet.columns.map((column, at) => (
		<ColumnHeading
			column={column}
			look={looks?.[at]}
			numeric={isNumeric(column.type) || typeof sheet.rows[0]?.[at] === "number"}
		/>
	));
	const head = (
		<>
			<div class="row headings" role="row">
				{inOrder(looks, headings)}
			</div>
			{totals && (
				<div class="row total" role="row">
					{inOrder(looks, cells(totals))}
				</div>
			)}
		</>
	);
	return (
		<VirtualRows
			role="grid"
			class="grid sheet"
			aria-label={label}
			aria-busy={stale}
			tabIndex={0}
			style={{ "--template": template }}
			count={sheet.rows.length}
			head={head}
			headPx={HEAD_PX + (totals ? ROW_PX : 0)}
		>
			{(first, end) =>
				sheet.rows.slice(first, end).map((row, at) => (
					<div key={first + at} class="row" role="row">
						{inOrder(looks, cells(row))}
					</div>
				))
			}
		</VirtualRows>
	);
}
