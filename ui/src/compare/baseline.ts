// What the current range is compared with. It is not part of a saved view.
import { computed, signal } from "@preact/signals";
import { analysed, changeTab, mode } from "../state/store";
import { trace } from "../state/trace";
import type { Range } from "../time/range";

/** A range of this trace; null for the other trace, if there is one. */
export const baseline = signal<Range | null>(null);

/** It shows in the graphs while it is compared with. */
export const shownBaseline = computed(() => (mode.value === "compare" ? baseline.value : null));

export function takeBaseline() {
	baseline.value = analysed.peek() ?? trace.whole;
	changeTab({ mode: "compare" });
}
