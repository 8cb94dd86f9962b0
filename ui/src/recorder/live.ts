// What the server says of the recordings and the folder, kept fresh while the page is in view.
import { signal } from "@preact/signals";
import { call, pause } from "../api/client";
import { messageOf } from "../widgets/Notices";
import { useAction } from "../widgets/useAction";

function follow<T>(ask: () => Promise<T>, everyMs: number) {
	const latest = signal<T | null>(null);
	const failure = signal("");
	let [asked, shown] = [0, 0];
	async function refresh() {
		const turn = ++asked;
		try {
			const reply = await ask();
			if (turn > shown) [shown, latest.value, failure.value] = [turn, reply, ""];
		} catch (error) {
			if (turn > shown) [shown, failure.value] = [turn, messageOf(error)];
		}
	}
	async function run() {
		for (; ; await pause(everyMs)) if (!document.hidden || !asked) await refresh();
	}
	return { latest, failure, refresh, run };
}

// As graphs, so that neither waits behind a save.
export const recordings = follow(() => call("recordings", {}, { urgency: "graph" }), 1000);
export const saved = follow(() => call("traces", {}, { urgency: "graph" }), 2000);

export const refreshAll = () => Promise.all([recordings.refresh(), saved.refresh()]);

/** Runs one thing at a time that the user asked for, and then shows the world as it has left it. */
export const useLiveAction = () => useAction(refreshAll);
