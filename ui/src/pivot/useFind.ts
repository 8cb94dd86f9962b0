import { useLayoutEffect, useRef } from "preact/hooks";
import type { Pivot, RowPath } from "../api/types";
import { useQuery } from "../api/useQuery";
import { search } from "../detail/search";

const TYPING_MS = 200;

/** Goes to the first row that matches the search, and on to the next whenever the user asks. */
export function useFind(pivot: Pivot | undefined, goTo: (path: RowPath) => void) {
	const text = search.text.value;
	const { reply, stale } = useQuery("find", pivot?.group.length && text ? { pivot, text } : null, {
		delayMs: TYPING_MS,
	});
	const steps = search.steps.value;
	const visited = useRef("");
	useLayoutEffect(() => {
		if (stale) return;
		const count = reply?.paths.length ?? 0;
		const at = ((steps % count) + count) % count;
		search.result.value = !reply ? "" : count ? `${at + 1} of ${count}${reply.more ? "+" : ""}` : "None";
		// A new range brings new matches, but is no reason to move the cursor.
		const visit = JSON.stringify([text, steps]);
		const path = reply?.paths[at];
		if (path && visit !== visited.current) goTo(path);
		visited.current = visit;
	}, [reply, stale, steps]);
}
