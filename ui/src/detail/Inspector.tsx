// Everything about one event, beside the table.
import { call } from "../api/client";
import type { EventReply, Heading, Value } from "../api/types";
import { FrameName } from "../pivot/Cells";
import { inspected, selectTime, zoomTo } from "../state/store";
import { findTable } from "../state/trace";
import { columnTitle, splitStack } from "../text/names";
import { formatTime, formatValue, plural } from "../text/values";
import { length, type Range } from "../time/range";
import { ask, questionOfEvent } from "../why/asking";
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

const timeOf = ({ range }: EventReply) => range && { start: range.from_ns, end: range.to_ns };

function zoomAround(range: Range) {
	const margin = Math.max(length(range) / 4, MARGIN_NS);
	zoomTo({ start: range.start - margin, end: range.end + margin });
}

type Field = Heading & { value: Value };

const WIDE_LETTERS = 24;

/** A process's or thread's id is shown beside its name. */
const isId = (field: Field | undefined, before: Field | undefined) =>
	before?.type === "text" && field?.name === before.name.replace(/process$/, "pid").replace(/thread$/, "tid");

function Fact({ fact, next }: { fact: Field; next: Field | undefined }) {
	const { name, type, value } = fact;
	const text = type === "time" && typeof value === "number" ? formatTime(value, 1) : formatValue(value, type);
	return (
		<div class={text.length > WIDE_LETTERS ? "wide" : undefined}>
			<dt>{columnTitle(name)}</dt>
			<dd>
				{text} {isId(next, fact) && <small>{formatValue(next?.value, "number")}</small>}
			</dd>
		</div>
	);
}

/** The kernel's frames are folded away when the program's follow, since those say why it happened. */
export function Stack({ name, stack, title = columnTitle(name) }: { name: string; stack: string; title?: string }) {
	const frames = splitStack(stack).reverse();
	const inKernel = frames.findLastIndex((label) => label.startsWith("kernel!")) + 1;
	const kernel = frames.slice(0, inKernel).map((label) => <FrameName label={label} kernel />);
	return (
		<section aria-label={title}>
			<h4>
				{title} <small>innermost first</small>
			</h4>
			{inKernel > 0 && (
				<details open={inKernel === frames.length}>
					<summary class="frame kernel">{plural(inKernel, "kernel frame")}</summary>
					{kernel}
				</details>
			)}
			{frames.slice(inKernel).map((label) => (
				<FrameName label={label} />
			))}
		</section>
	);
}

export function Inspector() {
	if (!inspected.value) return null;
	const { table, reply } = inspected.value;
	const fields = reply.columns
		.map((column, at) => ({ ...column, value: reply.values[at] ?? null }))
		.filter(({ value }) => value !== null);
	const facts = fields.filter(({ name, type }) => type !== "stack" && !/_(key|complete)$/.test(name));
	const time = timeOf(reply);
	const question = questionOfEvent(reply);
	return (
		<aside class="inspector" aria-label="Event">
			<header class="toolbar">
				<h3 class="cut">
					Event <small>{findTable(table)?.title}</small>
				</h3>
				<span class="grow" />
				{question && (
					<button class="chip" title="Why did it take so long? (Y)" onClick={() => ask(question)}>
						Why?
					</button>
				)}
				<button
					class="tool"
					aria-label="Select its time"
					title="Select its time"
					disabled={!time || !length(time)}
					onClick={() => time && selectTime(time)}
				>
					<Icon name="whole" />
				</button>
				<button
					class="tool"
					aria-label="Zoom to the event"
					title="Zoom to the event"
					disabled={!time}
					onClick={() => time && zoomAround(time)}
				>
					<Icon name="zoomIn" />
				</button>
				<button class="tool" aria-label="Close" title="Close (Esc)" onClick={() => (inspected.value = null)}>
					<Icon name="close" />
				</button>
			</header>
			<div class="inspector-body" tabIndex={0}>
				<dl>
					{facts.map(
						(fact, at) => !isId(fact, facts[at - 1]) && <Fact key={fact.name} fact={fact} next={facts[at + 1]} />,
					)}
				</dl>
				<div class="stacks">
					{fields.map(
						({ name, type, value }) =>
							type === "stack" && typeof value === "string" && <Stack key={name} name={name} stack={value} />,
					)}
				</div>
			</div>
		</aside>
	);
}
