// The flame graph of elapsed time.
import { useMemo } from "preact/hooks";
import type { WhyReply } from "../api/why";
import { placeList, type Box } from "../stacks/boxes";
import { WholeFlame } from "../stacks/WholeFlame";
import { readable } from "../text/names";
import { formatDuration, formatShare } from "../text/values";

export function PathFlame({ flame }: Pick<WhyReply, "flame">) {
	const boxes = useMemo(() => placeList(flame), [flame]);
	const tipOf = ({ label, total }: Box) => ({
		title: readable(label),
		lines: [{ label: "Elapsed", value: `${formatDuration(total)} · ${formatShare(total, boxes[0]?.total ?? 0)}` }],
	});
	return <WholeFlame label="Flame graph of elapsed time" {...{ boxes, tipOf }} />;
}
