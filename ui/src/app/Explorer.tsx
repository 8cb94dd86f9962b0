// Every table of the trace, with a thumbnail, and its other graphs folded beneath.
import { useState } from "preact/hooks";
import type { Graph, Table } from "../api/types";
import { isPanelOf, showGraph } from "../graphs/showGraph";
import { Thumbnail } from "../graphs/Thumbnail";
import { panels } from "../state/store";
import { edition, findTable, trace } from "../state/trace";
import { plural } from "../text/values";
import { Icon } from "../widgets/Icon";
import { regionsShown } from "./RegionsDialog";

const compact = new Intl.NumberFormat("en-US", { notation: "compact" });

function Card({ table, graph }: { table: Table; graph: Graph }) {
	const shown = panels.value.some((panel) => isPanelOf(panel, table, graph));
	return (
		<button
			class={shown ? "card shown" : "card"}
			title={shown ? "Go to this graph" : "Add this graph"}
			aria-label={graph.title}
			onClick={() => showGraph(table, graph)}
		>
			<span class="thumbnail">
				<Thumbnail table={table} graph={graph} />
			</span>
			<span class="card-title">
				<span class="cut">{graph.title}</span>
				<Icon name={shown ? "check" : "add"} />
			</span>
		</button>
	);
}

function TableEntry({ table }: { table: Table }) {
	const [open, setOpen] = useState(false);
	const graphs = table.row_count === 0 ? [] : table.graphs;
	const folds = graphs.length > 1;
	return (
		<section aria-label={table.title}>
			<button
				class="table-title"
				title={`A row is ${table.about}`}
				aria-expanded={folds ? open : undefined}
				onClick={() => (folds ? setOpen(!open) : showGraph(table, graphs[0]))}
			>
				<span class="twisty">{folds && <Icon name={open ? "down" : "right"} />}</span>
				<span class="cut">{table.title}</span>
				<small>{table.row_count !== null && compact.format(table.row_count)}</small>
			</button>
			{graphs.slice(0, open ? undefined : Number(table.row_count !== null)).map((graph) => (
				<Card key={graph.name} table={table} graph={graph} />
			))}
			{table.name === "events" && Boolean(table.row_count) && (
				<button class="tool define-regions" onClick={() => (regionsShown.value = true)}>
					<Icon name="add" />
					{findTable("regions")?.row_count ? "Change the regions" : "Define regions"}
				</button>
			)}
		</section>
	);
}

const rank = (table: Table) => (!table.row_count || !table.graphs.length ? 2 : table.graphs.length > 1 ? 0 : 1);

export function Explorer() {
	const [emptyShown, setEmptyShown] = useState(false);
	const empty = trace.tables.filter((table) => table.row_count === 0);
	const filled = trace.tables.filter((table) => table.row_count !== 0);
	const regions = edition.value;
	const entryOf = (table: Table) => <TableEntry key={table.name === "regions" ? regions : table.name} table={table} />;
	return (
		<nav class="explorer" aria-label="Graph explorer">
			<h2>{trace.timeless ? "Tables" : "Graphs"}</h2>
			{filled.toSorted((a, b) => rank(a) - rank(b)).map(entryOf)}
			<button class="table-title nothing" aria-pressed={emptyShown} onClick={() => setEmptyShown(!emptyShown)}>
				<span class="twisty">
					<Icon name={emptyShown ? "down" : "right"} />
				</span>
				{plural(empty.length, "empty table")}
			</button>
			{emptyShown && empty.map(entryOf)}
		</nav>
	);
}
