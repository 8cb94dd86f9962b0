// What the current range is compared with. It is not part of a saved view.
import { signal } from "@preact/signals";
import { analysed, changeTab } from "../state/store";
import { trace } from "../state/trace";
import type { Range } from "../time/range";

/** A range of this trace; null for the other trace, if there is one. */
export const baseline = signal<Range | null>(null);

export function takeBaseline() {
	baseline.value = analysed.peek() ?? trace.whole;
	changeTab({ mode: "compare" });
}
