// When the chosen rows happened.
import { computed, signal } from "@preact/signals";
import { useLayoutEffect } from "preact/hooks";
import { wire } from "../api/client";
import type { SeriesReply, Source } from "../api/types";
import { useQuery } from "../api/useQuery";
import { bucketsIn, bucketStart, type TimeSurface } from "../draw/shapes";
import { mainTerm, narrowed, tableSource } from "../state/panels";
import { activePanel, chosen, visible } from "../state/store";
import { tableOf } from "../state/trace";

const BUCKETS = 1024;

/** The events under the chosen rows. */
export const chosenSource = computed((): Source | null => {
	const panel = activePanel.value;
	if (!panel || !chosen.value.length || !tableOf(panel).time_column) return null;
	return narrowed(tableSource(panel), { keep: chosen.value.map((row) => row.path) });
});

export const spotlight = signal<SeriesReply | null>(null);

export function useChosenSeries(measure: string | null, buckets: number): SeriesReply | null {
	const source = chosenSource.value;
	const subject = source && measure && buckets ? { source, group: [], measure } : null;
	return useQuery("series", subject && { ...subject, buckets, range: wire(visible.value) }, { subject }).reply;
}

/** Keeps `spotlight` up to date for as long as it is shown. */
export function SpotlightKeeper() {
	const panel = activePanel.value;
	const reply = useChosenSeries(panel ? mainTerm(panel) : null, BUCKETS);
	useLayoutEffect(() => void (spotlight.value = reply), [reply]);
	return null;
}

/** The left and right of each stretch that holds any of the events. */
export function litStretches({ range, x, dot }: TimeSurface, reply: SeriesReply): [number, number][] {
	const values = reply.series[0]?.values ?? [];
	const [first, end] = bucketsIn(reply, range);
	const stretches: [number, number][] = [];
	for (let bucket = first; bucket < end; bucket++) {
		if (!values[bucket]) continue;
		const left = x(bucketStart(reply, bucket));
		while (bucket + 1 < end && values[bucket + 1]) bucket++;
		stretches.push([left, Math.max(x(bucketStart(reply, bucket + 1)), left + dot)]);
	}
	return stretches;
}
