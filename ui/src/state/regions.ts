// The view holds the definitions of regions, and the server finds their rows.
import { computed, effect } from "@preact/signals";
import { call } from "../api/client";
import { notify, notifyFailure } from "../widgets/Notices";
import { changeView, view } from "./store";
import { edition, setTrace, trace } from "./trace";

export const regionTexts = computed(() => view.value.regions);

let applied = "[]";

async function apply(texts: string[]) {
	const { notes } = await call("regions", { texts }, { urgency: "graph" });
	applied = JSON.stringify(texts);
	setTrace(trace.file, await call("catalogue", {}, { urgency: "graph" }));
	edition.value++;
	if (notes.length) notify(notes.slice(0, 3).join("; ") + (notes.length > 3 ? `; and ${notes.length - 3} more` : ""));
}

/** Changes nothing if the server refuses them. */
export async function defineRegions(texts: string[]) {
	await apply(texts);
	changeView({ regions: texts });
}

/** Keeps the server in step with each view that is opened. */
export function followRegions() {
	effect(() => {
		const texts = regionTexts.value ?? [];
		if (JSON.stringify(texts) !== applied) apply(texts).catch(notifyFailure);
	});
}
