// The active graph's table beside that of another range or trace.
import { signal } from "@preact/signals";
import type { CompareRequest } from "../api/compare";
import { SETTLE_MS, useQuery } from "../api/useQuery";
import { CommandButton } from "../commands/CommandButton";
import { SheetGrid } from "../detail/SheetGrid";
import { mainTerm, selectionOf, stackOf, termsOf } from "../state/panels";
import { analysed } from "../state/store";
import { baseName, tableOf, trace } from "../state/trace";
import type { Panel } from "../state/view";
import { readable } from "../text/names";
import { columnType, parseTerm, termType } from "../text/terms";
import { formatDuration, formatValue, isQuantity } from "../text/values";
import type { Range } from "../time/range";
import { Icon } from "../widgets/Icon";
import { Failure } from "../widgets/Notices";
import { baseline } from "./baseline";
import { ComparedFlame } from "./ComparedFlame";

const asFlame = signal(false);
const perSecond = signal(false);

const describe = (range: Range | null) =>
	range ? `${formatDuration(range.end - range.start)} from ${formatDuration(range.start)}` : "the whole trace";

/** A table has a row for each function where the panel has a call tree. */
function requestOf(panel: Panel, stack: string | undefined): CompareRequest {
	const { columns } = tableOf(panel);
	const keys = panel.group.filter((column) => columnType(columns, column) !== "stack");
	const leaves = columns.some(({ name }) => name === "function") ? ["function"] : [stackOf(panel) ?? ""];
	const figures = termsOf(panel).filter((term) => parseTerm(term).aggregate && isQuantity(termType(columns, term)));
	return {
		before: selectionOf(panel, baseline.value),
		after: selectionOf(panel, analysed.value),
		other_trace: baseline.value === null,
		group: stack ? [...keys.slice(0, 1), stack] : keys.length < panel.group.length ? [...keys, ...leaves] : keys,
		show: [...new Set([mainTerm(panel), ...(stack ? [] : figures)])],
		per_second: perSecond.value,
	};
}

function ComparedRows({ request }: { request: CompareRequest }) {
	const { reply, error, stale } = useQuery("compare", request, { delayMs: SETTLE_MS });
	if (error) return <Failure message={error} />;
	if (!reply) return <p class="empty late">Reading…</p>;
	const at = reply.rows.columns.findIndex(({ name }) => name === "before");
	const type = reply.rows.columns[at]?.type ?? "count";
	const [before, after] = reply.totals.slice(at).map((total) => formatValue(total, type));
	return (
		<>
			<div class="shelf" role="status">
				<small>
					{request.show[0]} went from {before} to {after}. The largest changes come first.
				</small>
			</div>
			<div class="grid-frame">
				<SheetGrid label="Differences" sheet={reply.rows} stale={stale} />
			</div>
		</>
	);
}

function Sides() {
	const other = trace.before === null ? null : readable(baseName(trace.before));
	return (
		<>
			<small>Before</small>
			{baseline.value ? (
				<button class="chip filter" title="Forget this range" onClick={() => (baseline.value = null)}>
					{describe(baseline.value)}
					<Icon name="close" />
				</button>
			) : (
				<span class="chip">{other ?? "not chosen"}</span>
			)}
			<small>After</small>
			<span class="chip">{describe(analysed.value)}</span>
			<CommandButton id="baseline" icon="filter" label="Make this range the before" />
		</>
	);
}

export function Compare({ panel }: { panel: Panel }) {
	const stack = asFlame.value ? stackOf(panel) : undefined;
	const request = requestOf(panel, stack);
	const toggle = (label: string, state: typeof asFlame, disabled = false) => (
		<button class="tool" aria-pressed={state.value} disabled={disabled} onClick={() => (state.value = !state.value)}>
			{label}
		</button>
	);
	return (
		<div class="compare">
			<div class="shelf" role="group" aria-label="What is compared">
				<Sides />
				<span class="grow" />
				{toggle("Per second", perSecond)}
				{toggle("As a flame graph", asFlame, !stackOf(panel))}
			</div>
			{!baseline.value && trace.before === null ? (
				<p class="empty">
					Select a stretch and press B, then select another. For two traces, start the viewer with --before FILE.
				</p>
			) : stack ? (
				<ComparedFlame request={request} />
			) : (
				<ComparedRows request={request} />
			)}
		</div>
	);
}
