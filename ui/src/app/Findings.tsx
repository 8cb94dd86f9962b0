// What is wrong in the trace. Each finding leads to its graph, with its time selected.
import type { Finding } from "../api/compare";
import { useQuery } from "../api/useQuery";
import { declaredPanel, newTab } from "../state/defaults";
import { addTab, changeTab, showTab, view } from "../state/store";
import { trace } from "../state/trace";
import { readable } from "../text/names";
import { formatDuration } from "../text/values";
import { fit } from "../time/range";
import { notifyFailure } from "../widgets/Notices";

function goTo({ title, table, graph, where, from_ns: start, to_ns: end }: Finding) {
	const name = readable(title).slice(0, 60);
	const existing = view.peek().tabs.find((tab) => tab.name === name);
	const panels = declaredPanel(table, graph).map((panel) => ({ ...panel, where }));
	if (existing) showTab(existing.id);
	else addTab(newTab(name, panels));
	changeTab({ selection: fit({ start, end }, trace.whole) });
}

export function Findings() {
	const { reply, error } = useQuery("findings", {}, { urgency: "aside" });
	const open = (finding: Finding) => {
		try {
			goTo(finding);
		} catch (failure) {
			notifyFailure(failure);
		}
	};
	return (
		<section class="findings" aria-label="Findings" aria-busy={!reply && !error}>
			<h2>Findings</h2>
			{reply?.findings.map((finding) => (
				<button onClick={() => open(finding)} title={readable(`${finding.title}. ${finding.evidence}`)}>
					<b class="trouble">{readable(finding.title)}</b>
					<span class="evidence">{readable(finding.evidence)}</span>
					<small>
						{formatDuration(finding.to_ns - finding.from_ns)} from {formatDuration(finding.from_ns)}
					</small>
				</button>
			))}
			{(error ?? reply?.findings.length === 0) && <small>{error ?? "None."}</small>}
		</section>
	);
}
