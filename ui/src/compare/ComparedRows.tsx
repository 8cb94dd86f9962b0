// The rows of `wholetrace diff`.
import { useLayoutEffect, useMemo, useState } from "preact/hooks";
import { callForFile } from "../api/client";
import type { CompareRequest, Figure } from "../api/compare";
import type { Heading, Sheet, Value } from "../api/types";
import { SETTLE_MS, useQuery } from "../api/useQuery";
import { useCommands } from "../commands/registry";
import { search } from "../detail/search";
import { SheetGrid, type Look } from "../detail/SheetGrid";
import { fileName } from "../state/trace";
import { contains, columnTitle } from "../text/names";
import { termTitle } from "../text/terms";
import { copySheet, saveFile } from "../text/transfer";
import { formatCell, formatCount, plural, signed } from "../text/values";
import { Failure } from "../widgets/Notices";

/** The first measure's columns are named by their figure alone, and the others as in "count_before". */
const figureOf = ({ name }: Heading) =>
	/(?:^|_)(before|after|change|change_percent)$/.exec(name)?.[1] as Figure | undefined;

function titleOf(column: Heading, request: CompareRequest): string {
	const figure = figureOf(column);
	if (figure === "change_percent") return "Change %";
	const term = column.name === figure ? (request.show[0] ?? "") : column.name.replace(/_[a-z]+$/, "");
	return `${termTitle(term, true)} ${figure ?? ""}`;
}

function Change({ value, type }: { value: Value | undefined; type: Heading["type"] }) {
	const known = typeof value === "number";
	const sense = !known || !value ? "nothing" : value > 0 ? "grew" : "shrank";
	return (
		<div role="gridcell" class={`cell numeric cut ${sense}`}>
			{known ? signed(value, (amount) => formatCell(amount, type)) : formatCell(value, type)}
		</div>
	);
}

/** The kernel's frames are much alike, and would fill the cell. */
function ProgramStack({ value }: { value: Value | undefined }) {
	const own = typeof value === "string" ? value.replace(/;kernel!.*/s, "") : value;
	return (
		<div role="gridcell" class="cell cut" title={formatCell(value, "stack")}>
			{own !== value && <span class="frame kernel">kernel ← </span>}
			{formatCell(own, "stack")}
		</div>
	);
}

function matching(sheet: Sheet, text: string): Sheet {
	const rows = sheet.rows.filter((row) => row.some((value) => typeof value === "string" && contains(value, text)));
	return text ? { ...sheet, rows } : sheet;
}

export function ComparedRows({ request: unsorted }: { request: CompareRequest }) {
	const [sort, setSort] = useState<Figure>();
	const request = { ...unsorted, sort };
	const { reply, error, stale } = useQuery("compare", request, { delayMs: SETTLE_MS });
	const text = search.text.value;
	const sheet = useMemo(() => reply && matching(reply.rows, text), [reply, text]);
	useLayoutEffect(() => void (search.result.value = sheet && text ? plural(sheet.rows.length, "row") : ""), [sheet]);
	useCommands(() => ({
		copy: { enabled: sheet !== null && !stale, run: () => sheet && copySheet(sheet) },
		saveCsv: { run: async () => saveFile(fileName("-compared.csv"), await callForFile("compare_csv", request)) },
	}));
	if (error) return <Failure message={error} />;
	if (!reply || !sheet) return <p class="empty late">Reading…</p>;

	const keyCount = sheet.columns.findIndex(({ name }) => name === "before");
	const looks = sheet.columns.map((column, at): Look => {
		const title = columnTitle(column.name);
		// A stack is too wide to come before the main figures, but it tells the rows apart, so the lesser ones follow it.
		if (column.type === "stack") return { title, rank: 1, cell: (value) => <ProgramStack value={value} /> };
		if (at < keyCount) return { title };
		const figure = figureOf(column);
		return {
			title: titleOf(column, request),
			rank: figure === column.name ? 0 : 2,
			per: request.per_second && column.type !== "percent" && reply.totals[at] !== null ? "/s" : undefined,
			sorted: sort === column.name,
			onSort: figure === column.name ? () => setSort(sort === figure ? undefined : figure) : undefined,
			cell: figure?.startsWith("change") ? (value) => <Change value={value} type={column.type} /> : undefined,
		};
	});
	const { rows, row_count: count } = reply.rows;
	const totals = reply.totals.map((total, at) => total ?? (at || !keyCount ? "" : "Total"));
	return (
		<>
			<div class="grid-frame">
				<SheetGrid label="Differences" {...{ sheet, stale, looks, totals, search: text }} />
				{!count && <p class="empty">No events on either side pass the filters.</p>}
			</div>
			{rows.length < count && (
				<p class="note footnote">
					The first {formatCount(rows.length)} of {plural(count, "row")}; the CSV has all
				</p>
			)}
		</>
	);
}
