// What the user has asked about, and how a selection, a lane or an event becomes such a question.
import { computed, signal } from "@preact/signals";
import { call, wire } from "../api/client";
import type { EventReply, Value } from "../api/types";
import type { Piece, Question, WhyReply } from "../api/why";
import { analysed, informationShown, inspected, selection, tabId } from "../state/store";
import { notifyFailure } from "../widgets/Notices";

const questions = signal<Partial<Record<number, Question>>>({});

/** Each tab has its own, which is no part of a saved view. */
export const question = computed(() => questions.value[tabId.value]);

/** The server's answers to it, which PathLanes keeps up to date. */
export const answer = signal<{ reply: WhyReply | null; error: string | null }>({ reply: null, error: null });
export const course = signal<Piece[]>([]);

/** The cause that stands out in the graphs. */
export const chosenCause = signal<number | null>(null);

export function ask(asked: Question | undefined) {
	informationShown.value = false;
	inspected.value = chosenCause.value = null;
	questions.value = { ...questions.peek(), [tabId.peek()]: asked };
}

function valueOf(names: string[], values: Value[], name: string): number | undefined {
	const value = values[names.indexOf(name)];
	return typeof value === "number" ? value : undefined;
}

function threadOf(names: string[], values: Value[]): Question | undefined {
	const [key, tid] = [valueOf(names, values, "thread_key"), valueOf(names, values, "tid")];
	if (key !== undefined) return { thread_key: key };
	return tid === undefined ? undefined : { tid };
}

/** About the wait of a row of `switches` and the run after it, or all of any other event that lasts. */
export function questionOfEvent({ columns, values }: EventReply): Question | undefined {
	const names = columns.map(({ name }) => name);
	const [thread, time] = [threadOf(names, values), valueOf(names, values, "time_ns")];
	if (!thread || time === undefined) return undefined;
	const start = valueOf(names, values, "switch_out_ns") ?? time;
	const end = time + (valueOf(names, values, "duration_ns") ?? valueOf(names, values, "on_cpu_ns") ?? 0);
	return start < end ? { ...thread, range: wire({ start, end }) } : undefined;
}

/** The lane's thread or the bar's event that was pressed last, unless another graph has been pressed since. */
let pressed: { thread?: Question | undefined; bar?: { table: string; event: number } } = {};

export function noteLane(group: string[], keys: Value[] = []) {
	pressed = { thread: threadOf(group, keys) };
}

export function noteBar(table: string, event: number) {
	pressed = { bar: { table, event } };
}

async function pressedThread(): Promise<Question | undefined> {
	if (!pressed.bar) return pressed.thread;
	const { columns, values } = await call("event", pressed.bar, { urgency: "graph" });
	const names = columns.map(({ name }) => name);
	return threadOf(names, values);
}

export function askAboutSelection() {
	const event = !selection.value && inspected.value ? questionOfEvent(inspected.value.reply) : undefined;
	const range = analysed.value ? wire(analysed.value) : undefined;
	if (event) ask(event);
	else pressedThread().then((thread) => ask({ ...thread, range }), notifyFailure);
}
