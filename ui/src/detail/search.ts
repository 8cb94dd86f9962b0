import { signal } from "@preact/signals";
import type { RowPath } from "../api/types";

/** The search field, which whatever is shown below it answers. */
export const search = {
	text: signal(""),
	/** How many matches the user has stepped on, or back if it is negative. */
	steps: signal(0),
	result: signal(""),
	/** A row that the pivot table should go to once it has loaded. */
	sought: signal<RowPath | null>(null),
};

export function setSearch(text: string) {
	search.text.value = text;
	search.steps.value = 0;
	if (!text) search.result.value = "";
}
