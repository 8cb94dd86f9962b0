// A pivot table, taken out of the page.
import { callForFile } from "../api/client";
import { pivotOf } from "../state/panels";
import { regionTexts } from "../state/regions";
import { fileName, trace } from "../state/trace";
import type { Panel } from "../state/view";
import { shellWord } from "../text/names";
import { copyText, saveFile } from "../text/transfer";
import { formatRange } from "../text/values";
import type { Range } from "../time/range";

export async function saveCsv(panel: Panel, range: Range | null) {
	saveFile(fileName(`-${panel.table}.csv`), await callForFile("csv", { pivot: pivotOf(panel, range) }));
}

export function copyCommand(panel: Panel, range: Range | null) {
	if (panel.filters.length)
		throw new Error("A command cannot name filtered rows. Remove those filters, or write them as an SQL condition.");
	const { from, show, sort } = pivotOf(panel, range);
	const covered = range ?? (trace.partial ? trace.whole : null);
	const options = {
		group: panel.group.join(),
		show: show.join(),
		where: from.where,
		sort,
		region: panel.table === "regions" ? regionTexts.value?.join("\n") : undefined,
		range: covered && formatRange(covered),
	};
	const words = Object.entries(options).flatMap(([name, value]) => (value ? [`--${name}`, value] : []));
	return copyText(["wholetrace", "table", trace.file, panel.table, ...words].map(shellWord).join(" "), "the command");
}
