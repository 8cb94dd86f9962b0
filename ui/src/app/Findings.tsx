// The findings for the range, each of which leads to its row.
import { call, wire } from "../api/client";
import { useQuery } from "../api/useQuery";
import { inspectEvent } from "../detail/Inspector";
import { search } from "../detail/search";
import { declaredPanel } from "../state/defaults";
import { findingsOf, WAITS, type Finding } from "../state/findings";
import { narrowed, selectionOf } from "../state/panels";
import { activatePanel, addPanel, analysed, changeTab, inspected, panels } from "../state/store";
import { notifyFailure } from "../widgets/Notices";

const SETTLE_MS = 400;

/** Goes to a panel that groups as the built-in one does, and adds that one if the tab has none. */
async function goTo({ kind, path }: Finding) {
	const [fresh] = kind === "wait" ? declaredPanel(WAITS.table, WAITS.graph) : declaredPanel("samples");
	if (!fresh) return;
	const existing = panels
		.peek()
		.find(({ table, group }) => table === fresh.table && group.join() === fresh.group.join());
	if (existing) activatePanel(existing.id);
	else addPanel(fresh);
	changeTab({ mode: "table" });
	search.sought.value = path;
	inspected.value = null;
	if (kind !== "wait") return;

	// The longest of those waits shows its stack and its waker's at a glance.
	const from = narrowed(selectionOf(fresh, analysed.peek()), { keep: [path] });
	const pivot = { from, group: [], show: [WAITS.amount], sort: `${WAITS.amount} desc` };
	const event = (await call("children", { pivot, path: [], offset: 0, limit: 1 })).rows[0]?.event;
	if (event !== undefined) inspectEvent(fresh.table, event);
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
					onClick={() => void goTo(finding).catch(notifyFailure)}
					title={[finding.who, finding.amount, ...finding.details.flat()].join(" ")}
				>
					<span class="finding-head">
						<b class="cut">{finding.who}</b>
						<span class={finding.kind}>{finding.amount}</span>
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
