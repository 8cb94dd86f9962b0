// Calls to the server, in order of urgency: the graphs come before the tables, and those before the side bar.
import { computed, signal } from "@preact/signals";
import type { Api, Failure, Range as WireRange } from "./types";
import type { Range } from "../time/range";

export type Call = keyof Api;
export type Request<C extends Call> = Api[C][0];
export type Reply<C extends Call> = Api[C][1];

const urgencies = ["graph", "table", "aside"] as const;
export type Urgency = (typeof urgencies)[number];

const outstanding = signal<Record<Urgency, number>>({ graph: 0, table: 0, aside: 0 });

export const working = computed(() => urgencies.some((urgency) => outstanding.value[urgency] > 0));

/** Counts as work in progress until `job` is over. */
async function counted<T>(urgency: Urgency, job: () => Promise<T>): Promise<T> {
	const add = (by: number) =>
		(outstanding.value = { ...outstanding.peek(), [urgency]: outstanding.peek()[urgency] + by });
	add(1);
	try {
		return await job();
	} finally {
		add(-1);
	}
}

export const pause = (ms: number) => new Promise((resolve) => setTimeout(resolve, ms));

async function awaitTurn(urgency: Urgency, { signal: cancel, delayMs = 0 }: Options) {
	const ahead = urgencies.slice(0, urgencies.indexOf(urgency));
	// Even with no delay, the pause lets more urgent calls of the same render go first.
	if (ahead.length) await pause(delayMs);
	while (!cancel?.aborted && ahead.some((other) => outstanding.peek()[other] > 0)) await pause(10);
	cancel?.throwIfAborted();
}

export interface Options {
	signal?: AbortSignal;
	urgency?: Urgency;
	/** Waits this long first, so that a call which is soon replaced never reaches the server. */
	delayMs?: number;
}

async function post(name: Call, request: unknown, options: Options): Promise<Response> {
	await awaitTurn(options.urgency ?? "table", options);
	const response = await fetch(`api/${name}`, {
		method: "POST",
		headers: { "Content-Type": "application/json" },
		body: JSON.stringify(request),
		signal: options.signal,
	}).catch(() => {
		options.signal?.throwIfAborted();
		throw new Error("The server does not answer. Run wholetrace view again, and open the address that it prints.");
	});
	if (response.ok) return response;
	const failure = (await response.json().catch(() => null)) as Failure | null;
	throw new Error(failure?.error ?? `The server answered with status ${response.status}.`);
}

export function call<C extends Call>(name: C, request: Request<C>, options: Options = {}): Promise<Reply<C>> {
	const job = async () => (await (await post(name, request, options)).json()) as Reply<C>;
	return counted(options.urgency ?? "table", job);
}

export function callForFile<C extends "csv" | "sql_csv" | "compare_csv">(name: C, request: Request<C>): Promise<Blob> {
	return counted("table", async () => (await post(name, request, {})).blob());
}

export const wire = (range: Range): WireRange => ({ from_ns: range.start, to_ns: range.end });
