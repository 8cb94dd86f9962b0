// What the trace lacks.
import { computed, signal } from "@preact/signals";
import { useLayoutEffect } from "preact/hooks";
import type { Information } from "../api/types";
import { useQuery, type Query } from "../api/useQuery";
import type { Range } from "../time/range";

export const information = signal<Query<"information">>({ reply: null, error: null, stale: true });

/** Fetches it once the graphs are drawn. */
export function InformationKeeper() {
	const query = useQuery("information", {}, { urgency: "aside" });
	useLayoutEffect(() => void (information.value = query), [query.reply, query.error]);
	return null;
}

export function troublesOf({ facts }: Information) {
	const fact = (name: string) => facts.find((other) => other.name === name)?.value;
	return {
		dropped: Boolean(fact("lost_events")) || Boolean(fact("lost_stacks")),
		damaged: Boolean(fact("damaged_parts")) || fact("finished") === 0,
	};
}

/** Whether enough is missing to mislead. A few unreported switches are not. */
export const hasLosses = (about: Information) =>
	about.losses.row_count > 0 || Object.values(troublesOf(about)).includes(true);

/** The stretches in which events were lost, which every graph shades. */
export const gaps = computed((): Range[] => {
	const { columns = [], rows = [] } = information.value.reply?.losses ?? {};
	const [time = -1, duration = -1] = ["time_ns", "duration_ns"].map((wanted) =>
		columns.findIndex(({ name }) => name === wanted),
	);
	const placed = rows.filter((row) => typeof row[time] === "number");
	return placed.map((row) => ({ start: Number(row[time]), end: Number(row[time]) + Number(row[duration]) }));
});
