// The busiest processes and longest waits of the range, each of which leads to its row.
import { call, wire } from "../api/client";
import { useQuery } from "../api/useQuery";
import { inspectEvent } from "../detail/Inspector";
import { search } from "../detail/search";
import { declaredPanel } from "../state/defaults";
import { highlightsOf, WAITS, type Highlight } from "../state/highlights";
import { narrowed, selectionOf } from "../state/panels";
import { activatePanel, addPanel, analysed, changeTab, inspected, panels } from "../state/store";
import { notifyFailure } from "../widgets/Notices";

const SETTLE_MS = 400;

/** Goes to a panel that groups as the built-in one does, and adds that one if the tab has none. */
async function goTo({ kind, path }: Highlight) {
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

export function Highlights() {
	const range = analysed.value ? wire(analysed.value) : undefined;
	const { reply, stale } = useQuery("overview", { range }, { urgency: "aside", delayMs: SETTLE_MS });
	const highlights = reply ? highlightsOf(reply) : [];
	return (
		<section class="findings" aria-label="Where the time went" aria-busy={stale}>
			<h2>Where the time went</h2>
			{highlights.map((highlight) => (
				<button
					onClick={() => void goTo(highlight).catch(notifyFailure)}
					title={[highlight.who, highlight.amount, ...highlight.details.flat()].join(" ")}
				>
					<span class="finding-head">
						<b class="cut">{highlight.who}</b>
						<span class={highlight.kind}>{highlight.amount}</span>
					</span>
					{highlight.details.map(
						([word, text]) =>
							text && (
								<span class="cut">
									<small>{word}</small> {text}
								</span>
							),
					)}
				</button>
			))}
			{reply && !highlights.length && <small>Nothing stands out in this range.</small>}
		</section>
	);
}
