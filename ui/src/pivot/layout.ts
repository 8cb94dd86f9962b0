// A pivot table's headings as one list, with the two bars in it, so that any drag is a move within that list.
import type { Column } from "../api/types";
import type { Layout } from "../state/panels";
import { parseTerm, usualTerm } from "../text/terms";

export const GOLD = "|gold";
export const BLUE = "|blue";

export const headingsOf = ({ group, show, graphed }: Layout) => [...group, GOLD, ...show, BLUE, ...graphed];

const unique = (items: string[]) => [...new Set(items)];

/**
 * Moves the heading at `from` so that it comes before the one that is now at `to`. A column that is not shown yet is
 * given by name. Headings that cross the gold bar turn from groups into terms, or back.
 */
export function rearrange(columns: Column[], layout: Layout, from: number | string, to: number): Layout {
	const items = headingsOf(layout).map((name, at) => ({ name, wasGroup: at < layout.group.length }));
	const moved = typeof from === "string" ? [{ name: from, wasGroup: true }] : items.splice(from, 1);
	items.splice(typeof from === "number" && from < to ? to - 1 : to, 0, ...moved);

	// One bar pushes the other along.
	const place = (name: string) => items.findIndex((item) => item.name === name);
	if (place(BLUE) < place(GOLD)) {
		const pushed = moved[0]?.name === GOLD ? BLUE : GOLD;
		const [bar] = items.splice(place(pushed), 1);
		if (bar) items.splice(pushed === BLUE ? place(GOLD) + 1 : place(BLUE), 0, bar);
	}

	const terms = (part: typeof items) => part.map(({ name, wasGroup }) => (wasGroup ? usualTerm(columns, name) : name));
	const keys = items.slice(0, place(GOLD)).map(({ name }) => parseTerm(name).column);
	const graphed = unique(terms(items.slice(place(BLUE) + 1)));
	// The count belongs to no column, so it cannot group.
	const between = [...(keys.includes(null) ? ["count"] : []), ...terms(items.slice(place(GOLD) + 1, place(BLUE)))];
	return {
		group: unique(keys.filter((key) => key !== null)),
		show: unique(between).filter((term) => !graphed.includes(term)),
		graphed,
	};
}

/** Puts other terms, or none, in the place of the heading at `at`. */
export function replaceHeading(layout: Layout, at: number, terms: string[]): Layout {
	const items = headingsOf(layout).toSpliced(at, 1, ...terms);
	const graphed = unique(items.slice(items.indexOf(BLUE) + 1));
	const show = unique(items.slice(items.indexOf(GOLD) + 1, items.indexOf(BLUE)));
	return { group: items.slice(0, items.indexOf(GOLD)), show: show.filter((term) => !graphed.includes(term)), graphed };
}
