// A pivot table, taken out of the page.
import { callForFile } from "../api/client";
import { pivotOf, tableSource } from "../state/panels";
import { regionTexts } from "../state/regions";
import { fileName, trace } from "../state/trace";
import type { Panel } from "../state/view";
import { shellOptions, shellPath } from "../text/shell";
import { copyText, saveFile } from "../text/transfer";
import { formatRange } from "../text/values";
import type { Range } from "../time/range";

export async function saveCsv(panel: Panel, range: Range | null) {
	saveFile(fileName(`-${panel.table}.csv`), await callForFile("csv", { pivot: pivotOf(panel, range) }));
}

/** `head` is the start of a command that takes the panel's table and a condition. */
export function copyTableCommand(panel: Panel, head: string[], options: Parameters<typeof shellOptions>[0]) {
	if (panel.filters.length)
		throw new Error("A command cannot name filtered rows. Remove those filters, or write them as an SQL condition.");
	const region = panel.table === "regions" ? regionTexts.value?.join("\n") : undefined;
	const words = shellOptions({ "--where": tableSource(panel).where, "--region": region });
	return copyText(["wholetrace", ...head, panel.table, ...shellOptions(options), ...words].join(" "), "the command");
}

/** As `--range` takes it; null for all of the file. */
export const rangeOption = (range: Range | null) => (range || trace.partial ? formatRange(range ?? trace.whole) : null);

export function copyCommand(panel: Panel, range: Range | null) {
	const { show, sort } = pivotOf(panel, range);
	const options = {
		"--group": panel.group.join(),
		"--show": show.join(),
		"--sort": sort,
		"--range": rangeOption(range),
	};
	return copyTableCommand(panel, ["table", shellPath(trace.file)], options);
}
