import { useMemo } from "preact/hooks";
import type { Sheet } from "../api/types";
import { Cell, fittingWidth } from "../pivot/Cells";
import { readable } from "../text/names";
import { cellUnit, isNumeric } from "../text/values";
import { VirtualRows } from "../widgets/VirtualRows";

const HEAD_PX = 28;
const ROWS_MEASURED = 100;

function templateOf({ columns, rows }: Sheet): string {
	const first = rows.slice(0, ROWS_MEASURED);
	const widths = columns.map(
		({ name, type }, at) =>
			`${fittingWidth(
				`${name} ${cellUnit(type)}`,
				type,
				first.map((row) => row[at]),
			)}px`,
	);
	return [...widths, "1fr"].join(" ");
}

/** Rows that are all at hand, in columns as wide as their contents. */
export function SheetGrid({ label, sheet, stale }: { label: string; sheet: Sheet; stale?: boolean }) {
	const template = useMemo(() => templateOf(sheet), [sheet]);
	const head = (
		<div class="row headings" role="row">
			{sheet.columns.map(({ name, type }, at) => (
				<div
					role="columnheader"
					class={isNumeric(type) || typeof sheet.rows[0]?.[at] === "number" ? "heading numeric" : "heading"}
				>
					<span class="cut">
						{readable(name)} <small>{cellUnit(type)}</small>
					</span>
				</div>
			))}
		</div>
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
			headPx={HEAD_PX}
		>
			{(first, end) =>
				sheet.rows.slice(first, end).map((row, at) => (
					<div key={first + at} class="row" role="row">
						{sheet.columns.map(({ type }, column) => (
							<Cell value={row[column]} type={type} />
						))}
					</div>
				))
			}
		</VirtualRows>
	);
}
