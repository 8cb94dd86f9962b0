// What goes in the cells of a table.
import type { ColumnType, PivotRow, Value } from "../api/types";
import { readable, splitFrame } from "../text/names";
import { formatCell, formatCount, formatShare, formatValue, isNumeric } from "../text/values";
import { clamp } from "../time/range";

/** Text with the part that a search found marked. */
export function Marked({ text, search }: { text: string; search: string }) {
	const at = search ? text.toLowerCase().indexOf(search.toLowerCase()) : -1;
	if (at < 0) return <>{text}</>;
	return (
		<>
			{text.slice(0, at)}
			<mark>{text.slice(at, at + search.length)}</mark>
			{text.slice(at + search.length)}
		</>
	);
}

export function FrameName({ label, kernel, search = "" }: { label: string; kernel?: boolean; search?: string }) {
	const { module, name } = splitFrame(label);
	return (
		<span class={kernel ? "frame kernel cut" : "frame cut"} title={readable(label)}>
			<Marked text={readable(name)} search={search} />{" "}
			<small>{!name.startsWith(`${module}+`) && <Marked text={readable(module)} search={search} />}</small>
		</span>
	);
}

export const isFrame = (row: PivotRow | undefined): row is PivotRow & { label: string } =>
	row?.kind === "frame" && typeof row.label === "string";

interface CellProps {
	value: Value | undefined;
	type: ColumnType;
	/** If given, the cell also shows its share of this. */
	whole?: Value;
	search?: string;
}

export function Cell({ value, type, whole, search = "" }: CellProps) {
	const text = formatCell(value, type);
	const classes = `cell${isNumeric(type) || typeof value === "number" ? " numeric" : ""}${value === null || value === 0 ? " nothing" : ""}`;
	const title =
		type === "duration" && typeof value === "number" ? `${formatValue(value, type)} (${formatCount(value)} ns)` : text;
	if (typeof whole !== "number" || typeof value !== "number") {
		return (
			<div role="gridcell" class={`${classes} cut`} title={title}>
				<Marked text={text} search={typeof value === "string" ? search : ""} />
			</div>
		);
	}
	return (
		<div role="gridcell" class={`${classes} share`} title={title}>
			<span class="amount">{text}</span>
			<span class="meter">
				<i style={{ width: `${whole > 0 ? Math.min(100, (100 * value) / whole) : 0}%` }} />
			</span>
			<small>{formatShare(value, whole)}</small>
		</div>
	);
}

const LETTER_PX = 7;

/** A width for a column with this heading and these first values. */
export function fittingWidth(heading: string, type: ColumnType, values: (Value | undefined)[]): number {
	const letters = values.map((value) => formatCell(value, type).length);
	return Math.round(clamp(Math.max(heading.length + 2, ...letters) * LETTER_PX + 22, 64, 640));
}
