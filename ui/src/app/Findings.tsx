// What stands out in the range: the busiest processes and the longest waits. Each leads to its row.
import { wire } from "../api/client";
import type { Overview, RowPath } from "../api/types";
import { useQuery } from "../api/useQuery";
import { search } from "../detail/search";
import { declaredPanel } from "../state/defaults";
import { activatePanel, addPanel, analysed, changeTab, panels } from "../state/store";
import { splitFrame } from "../text/names";
import { formatDuration, formatValue } from "../text/values";

const EACH = 2;
const SETTLE_MS = 400;

interface Finding {
	who: string;
	amount: string;
	details: [string, string][];
	table: string;
	graph?: string;
	path: RowPath;
}

const name = (label: unknown) => (typeof label === "string" ? formatValue(splitFrame(label).name, "text") : "");

function findingsOf({ busy, waits, wait_paths: paths }: Overview): Finding[] {
	// A process with a sliver of the busiest one's time is no finding.
	const notable = busy.filter(({ cpu_ns: ns }) => ns * 20 > (busy[0]?.cpu_ns ?? 0)).slice(0, EACH);
	const running = notable.map((row): Finding => ({
		who: formatValue(row.process, "text"),
		amount: `${formatDuration(row.cpu_ns)} CPU`,
		details: [["in", name(row.function)]],
		table: "samples",
		path: row.path,
	}));
	const waiting = waits.rows.slice(0, EACH).map((row, at): Finding => {
		const cell = (column: string) => row[waits.columns.findIndex((heading) => heading.name === column)];
		const waker = formatValue(cell("waker_thread") ?? cell("waker_kind") ?? "", "text");
		return {
			who: formatValue(cell("thread") ?? cell("process"), "text"),
			amount: `${formatValue(cell("wait_ns"), "duration")} wait`,
			details: [
				["in", name(cell("place"))],
				["for", [waker, cell("waker_thread") && name(cell("waker_place"))].filter(Boolean).join(", ")],
			],
			table: "switches",
			graph: "thread_lanes",
			path: paths[at] ?? [],
		};
	});
	return [...running, ...waiting];
}

/** Goes to a panel that groups as the built-in one does, and adds that one if the tab has none. */
function goTo({ table, graph, path }: Finding) {
	const [fresh] = declaredPanel(table, graph);
	if (!fresh) return;
	const existing = panels.peek().find((panel) => panel.table === table && panel.group.join() === fresh.group.join());
	if (existing) activatePanel(existing.id);
	else addPanel(fresh);
	changeTab({ mode: "table" });
	search.sought.value = path;
}

export function Findings() {
	const range = analysed.value ? wire(analysed.value) : undefined;
	const { reply, stale } = useQuery("overview", { range }, { urgency: "aside", delayMs: SETTLE_MS });
	const findings = reply ? findingsOf(reply) : [];
	return (
		<section class="findings" aria-label="Findings" aria-busy={stale}>
			<h2>Findings</h2>
			{findings.map((finding) => (
				<button
					onClick={() => goTo(finding)}
					title={[finding.who, finding.amount, ...finding.details.flat()].join(" ")}
				>
					<span class="finding-head">
						<b class="cut">{finding.who}</b>
						<span class={finding.graph ? "wait" : "busy"}>{finding.amount}</span>
					</span>
					{finding.details.map(
						([word, text]) =>
							text && (
								<span class="cut">
									<small>{word}</small> {text}
								</span>
							),
					)}
				</button>
			))}
			{reply && !findings.length && <small>Nothing stands out in this range.</small>}
		</section>
	);
}
