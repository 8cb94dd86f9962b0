// Everything about one event, beside the table.
import { call } from "../api/client";
import type { EventReply } from "../api/types";
import { FrameName } from "../pivot/Cells";
import { inspected, zoomTo } from "../state/store";
import { findTable } from "../state/trace";
import { columnTitle, splitStack } from "../text/names";
import { formatTime, formatValue } from "../text/values";
import { length } from "../time/range";
import { Icon } from "../widgets/Icon";
import { notifyFailure } from "../widgets/Notices";

let latest: unknown;

export function inspect(table: string, pending: Promise<EventReply | null>) {
	latest = pending;
	pending.then((reply) => {
		if (latest === pending) inspected.value = reply && { table, reply };
	}, notifyFailure);
}

export const inspectEvent = (table: string, event: number) =>
	inspect(table, call("event", { table, event }, { urgency: "graph" }));

const MARGIN_NS = 2000;

/** From its first time to its last, and on for as long as the durations that those do not account for. */
function zoomToEvent({ columns, values }: EventReply) {
	const ofType = (type: string) =>
		values.filter((value, at): value is number => columns[at]?.type === type && typeof value === "number");
	const start = Math.min(...ofType("time"));
	const range = { start, end: Math.max(...ofType("time"), start + ofType("duration").reduce((a, b) => a + b, 0)) };
	const margin = Math.max(length(range) / 4, MARGIN_NS);
	zoomTo({ start: range.start - margin, end: range.end + margin });
}

export function Inspector() {
	if (!inspected.value) return null;
	const { table, reply } = inspected.value;
	const fields = reply.columns
		.map((column, at) => ({ ...column, value: reply.values[at] ?? null }))
		.filter(({ value }) => value !== null);
	const facts = fields.filter(({ name, type }) => type !== "stack" && !/_(key|complete)$/.test(name));
	return (
		<aside class="inspector" aria-label="Event">
			<header class="toolbar">
				<h3 class="cut">
					Event <small>{findTable(table)?.title}</small>
				</h3>
				<span class="grow" />
				<button
					class="tool"
					aria-label="Zoom to the event"
					title="Zoom to the event"
					disabled={!facts.some(({ type }) => type === "time")}
					onClick={() => zoomToEvent(reply)}
				>
					<Icon name="zoomIn" />
				</button>
				<button class="tool" aria-label="Close" title="Close (Esc)" onClick={() => (inspected.value = null)}>
					<Icon name="close" />
				</button>
			</header>
			<div class="inspector-body" tabIndex={0}>
				<dl>
					{facts.map(({ name, type, value }) => (
						<div key={name}>
							<dt>{columnTitle(name)}</dt>
							<dd>{type === "time" && typeof value === "number" ? formatTime(value, 1) : formatValue(value, type)}</dd>
						</div>
					))}
				</dl>
				{fields.map(
					({ name, type, value }) =>
						type === "stack" &&
						typeof value === "string" && (
							<section key={name} aria-label={columnTitle(name)}>
								<h4>
									{columnTitle(name)} <small>innermost first</small>
								</h4>
								{splitStack(value)
									.reverse()
									.map((label) => (
										<FrameName label={label} kernel={label.startsWith("kernel!")} />
									))}
							</section>
						),
				)}
			</div>
		</aside>
	);
}
