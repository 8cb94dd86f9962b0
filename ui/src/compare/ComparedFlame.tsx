// A differential flame graph: what grew is red, and what shrank is blue.
import { useMemo } from "preact/hooks";
import type { ComparedStacks, CompareRequest } from "../api/compare";
import { SETTLE_MS, useQuery } from "../api/useQuery";
import { search } from "../detail/search";
import { placeList, type Box } from "../stacks/boxes";
import { WholeFlame } from "../stacks/WholeFlame";
import { readable } from "../text/names";
import { formatValue, signed } from "../text/values";
import { Failure } from "../widgets/Notices";

function place({ name, module, depth, width, before, after }: ComparedStacks): Box[] {
	const labels = name.map((own, at) => (module[at] ? `${module[at]}!${own}` : own));
	const boxes = placeList({ labels, kinds: module.map((own) => (own ? "user" : "group")), depth, total: width });
	for (const box of boxes) {
		const [old = 0, now = 0] = [before[box.index], after[box.index]];
		box.change = (now - old) / Math.max(old, now, 1);
	}
	return boxes;
}

export function ComparedFlame({ request }: { request: CompareRequest }) {
	const { reply, error, stale } = useQuery("compare_stacks", request, { delayMs: SETTLE_MS });
	const boxes = useMemo(() => (reply?.width[0] ? place(reply) : []), [reply]);
	const amount = (value: number) => formatValue(value, reply?.type ?? "count") + (request.per_second ? "/s" : "");
	const tipOf = ({ index }: Box) => {
		const [before = 0, after = 0] = [reply?.before[index], reply?.after[index]];
		const lines = [
			{ label: "Before", value: amount(before) },
			{ label: "After", value: amount(after) },
			{ label: "Change", value: signed(after - before, amount) },
		];
		return { title: readable(reply?.name[index] ?? ""), lines };
	};
	return (
		<WholeFlame label="Differential flame graph" search={search.text.value} {...{ boxes, tipOf, stale }}>
			{error && <Failure message={error} />}
			{!error && !reply && <p class="empty late">Reading…</p>}
			{reply && !boxes.length && <p class="empty">No stacks on either side.</p>}
		</WholeFlame>
	);
}
