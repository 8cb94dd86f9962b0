// The active graph's table beside that of another range or trace.
import { signal } from "@preact/signals";
import type { CompareRequest } from "../api/compare";
import { CommandButton } from "../commands/CommandButton";
import { useCommands } from "../commands/registry";
import { copyTableCommand, rangeOption } from "../detail/exports";
import { mainTerm, selectionOf, stackOf, termsOf } from "../state/panels";
import { analysed } from "../state/store";
import { baseName, tableOf, trace } from "../state/trace";
import type { Panel } from "../state/view";
import { readable } from "../text/names";
import { shellPath } from "../text/shell";
import { columnType, parseTerm, termType } from "../text/terms";
import { formatDuration, formatRange, isQuantity } from "../text/values";
import type { Range } from "../time/range";
import { Icon } from "../widgets/Icon";
import { baseline } from "./baseline";
import { ComparedFlame } from "./ComparedFlame";
import { ComparedRows } from "./ComparedRows";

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

function copyCommand(panel: Panel, { group, show, per_second }: CompareRequest) {
	const before = baseline.value;
	const files = [...(before || trace.before === null ? [] : [trace.before]), trace.file].map(shellPath);
	return copyTableCommand(panel, ["diff", ...(per_second ? ["--per-second"] : []), ...files], {
		"--group": group.join(),
		"--show": show.join(),
		"--before": before && formatRange(before),
		"--after": before ? formatRange(analysed.value ?? trace.whole) : rangeOption(analysed.value),
	});
}

function Sides() {
	const other = trace.before === null ? null : readable(baseName(trace.before));
	return (
		<>
			<small>Before</small>
			{baseline.value ? (
				<button class="chip before" title="Forget this range" onClick={() => (baseline.value = null)}>
					{describe(baseline.value)}
					<Icon name="close" />
				</button>
			) : (
				<span class="chip">{other ?? "not chosen"}</span>
			)}
			<small>After</small>
			<span class="chip">{describe(analysed.value)}</span>
			<CommandButton id="baseline" label="Use this range as “before”" />
		</>
	);
}

export function Compare({ panel }: { panel: Panel }) {
	const stack = asFlame.value ? stackOf(panel) : undefined;
	const request = requestOf(panel, stack);
	const ready = baseline.value !== null || trace.before !== null;
	useCommands(() => ({ copyCommand: { enabled: ready, run: () => copyCommand(panel, request) } }));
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
				{stack && (
					<>
						<span class="state-key">
							<i class="swatch grew" /> Grew
						</span>
						<span class="state-key">
							<i class="swatch shrank" /> Shrank
						</span>
					</>
				)}
				{toggle("Per second", perSecond, trace.timeless)}
				{toggle("As a flame graph", asFlame, !stackOf(panel))}
			</div>
			{!ready ? (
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
