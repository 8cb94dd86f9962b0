import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { callForFile, wire } from "../api/client";
import type { Column, Sheet } from "../api/types";
import { SETTLE_MS, useQuery } from "../api/useQuery";
import { CommandButton } from "../commands/CommandButton";
import { useCommands } from "../commands/registry";
import { termsOf } from "../state/panels";
import { activePanel, analysed, changeTab, tab } from "../state/store";
import { fileName, tableOf, trace } from "../state/trace";
import type { Panel } from "../state/view";
import { parseTerm, sqlName } from "../text/terms";
import { copySheet, saveFile } from "../text/transfer";
import { formatCount, plural } from "../text/values";
import { Icon } from "../widgets/Icon";
import { Failure } from "../widgets/Notices";
import { SheetGrid } from "./SheetGrid";
import { MaximiseButton, ModeTabs } from "./Toolbar";

function named(columns: Column[], column: string): string {
	const name = sqlName(columns, column);
	return name.endsWith("_ns") ? `sum(${name}) / 1e6 AS ${name.slice(0, -2)}ms` : `sum(${name}) AS ${name}`;
}

/** Something that runs at once, about the table that the user was looking at. */
function example(panel: Panel | undefined): string {
	if (!panel) return "SELECT * FROM stats";
	const { columns } = tableOf(panel);
	const summed = termsOf(panel)
		.map(parseTerm)
		.findLast(({ aggregate }) => aggregate === "sum")?.column;
	// Grouping by a stack spells out every one.
	const key = [...panel.group, "function"].find(
		(column) => panel.group.length && columns.some(({ name, type }) => name === column && type !== "stack"),
	);
	if (!key) return `SELECT *\nFROM ${panel.table}\nLIMIT 100`;
	const terms = [sqlName(columns, key), ...(summed ? [named(columns, summed)] : []), "count(*) AS count"];
	return `SELECT ${terms.join(", ")}\nFROM ${panel.table}\nGROUP BY 1\nORDER BY 2 DESC`;
}

function Schema({ insert }: { insert: (name: string) => void }) {
	return (
		<nav class="schema" aria-label="Tables and columns">
			{trace.tables.map((table) => (
				<details key={table.name} open={table.name === activePanel.value?.table}>
					<summary title={table.about}>
						<Icon name="right" />
						{table.name} <small>{table.row_count !== null && formatCount(table.row_count)}</small>
					</summary>
					{table.columns.map(({ name, type, about }) => (
						<button key={name} title={about} onClick={() => insert(sqlName(table.columns, name))}>
							<span class="cut">{name}</span> <small>{type}</small>
						</button>
					))}
				</details>
			))}
		</nav>
	);
}

const rowsNote = ({ rows, row_count: count }: Sheet) =>
	rows.length < count
		? `The first ${formatCount(rows.length)} of ${plural(count, "row")}; the CSV has all`
		: plural(count, "row");

export function SqlPanel() {
	const editor = useRef<HTMLTextAreaElement>(null);
	const [first] = useState(() => example(activePanel.value));
	const text = tab.value.sql || first;
	const [emptied, setEmptied] = useState(false);
	// A query from a saved view is shown, but waits for the user to run it.
	const [run, setRun] = useState(tab.value.sql ? null : { query: first, count: 0 });
	const range = analysed.value ? wire(analysed.value) : undefined;
	// Spaces at the end make the same query a new request.
	const request = run && { query: run.query + " ".repeat(run.count % 2), range };
	const { reply, error, stale } = useQuery("sql", request, { delayMs: SETTLE_MS });
	useLayoutEffect(() => editor.current?.focus(), []);

	const edit = (sql: string) => {
		setEmptied(!sql);
		changeTab({ sql });
	};
	const insert = (name: string) => {
		const field = editor.current;
		if (!field) return;
		field.setRangeText(name, field.selectionStart, field.selectionEnd, "end");
		edit(field.value);
		field.focus();
	};
	useCommands(() => ({
		runSql: { enabled: !emptied, run: () => setRun({ query: text, count: (run?.count ?? 0) + 1 }) },
		copy: { enabled: reply !== null && !stale, run: () => reply && copySheet(reply) },
		saveCsv: { run: async () => request && saveFile(fileName("-query.csv"), await callForFile("sql_csv", request)) },
	}));

	return (
		<>
			<div class="toolbar">
				<ModeTabs panel={activePanel.value} />
				<CommandButton id="runSql" icon="run" label="Run" />
				{stale && (
					<button class="tool late" onClick={() => setRun(null)}>
						<Icon name="close" /> Cancel
					</button>
				)}
				<span class="note" role="status">
					{stale ? "" : reply ? rowsNote(reply) : error ? "" : "Ctrl+Enter runs the query"}
				</span>
				<span class="grow" />
				<CommandButton id="copy" label="Copy" disabled={!reply || stale} />
				<CommandButton id="saveCsv" icon="save" label="CSV" disabled={!reply} />
				<MaximiseButton />
			</div>
			<div class="detail-body">
				<div class="detail-main sql">
					<textarea
						ref={editor}
						aria-label="SQL query"
						rows={Math.max(3, text.split("\n").length)}
						spellcheck={false}
						value={emptied ? "" : text}
						onInput={(event) => edit(event.currentTarget.value)}
						onKeyDown={(event) => event.key === "Escape" && event.currentTarget.blur()}
					/>
					<div class="grid-frame">
						{error ? <Failure message={error} /> : reply && <SheetGrid label="Result" sheet={reply} stale={stale} />}
					</div>
				</div>
				<Schema insert={insert} />
			</div>
		</>
	);
}
