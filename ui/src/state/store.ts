// The current view, and every way to change it. Each tab has its own history for undo.
import { computed, signal } from "@preact/signals";
import type { EventReply } from "../api/types";
import { clamp, fit, sameRange, type Range } from "../time/range";
import { newTab } from "./defaults";
import { trace } from "./trace";
import { MOST_PANELS, MOST_TABS, type Chosen, type Panel, type Tab, type View } from "./view";

const blank = newTab("", []);

export const view = signal<View>({ wholetrace_view: 1, tabs: [], activeTab: 0, explorer: true, split: 0.5 });

export const tab = computed(() => view.value.tabs.find(({ id }) => id === view.value.activeTab) ?? blank);
export const tabId = computed(() => tab.value.id);
export const panels = computed(() => tab.value.panels);
export const activePanel = computed(() => panels.value.find(({ id }) => id === tab.value.activePanel));
export const mode = computed(() => tab.value.mode);
export const chosen = computed(() => tab.value.chosen);
export const selection = computed(() => tab.value.selection);
/** What the graphs show. */
export const visible = computed(() => tab.value.window ?? trace.whole);
/** What the tables add up; null for the whole trace. */
export const analysed = computed(() => tab.value.selection ?? tab.value.window);

// Not part of a saved view.
export const informationShown = signal(false);
export const tableMaximised = signal(false);
export const inspected = signal<{ table: string; reply: EventReply } | null>(null);

const MOST_UNDO = 200;
const GESTURE_MS = 700;

export const histories = signal<Partial<Record<number, { past: Tab[]; future: Tab[] }>>>({});
let lastGesture = { name: "", at: 0 };

export const changeView = (changes: Partial<View>) => (view.value = { ...view.peek(), ...changes });

export function changeTab(changes: Partial<Tab>, id = tab.peek().id) {
	changeView({ tabs: view.peek().tabs.map((other) => (other.id === id ? { ...other, ...changes } : other)) });
}

/** Makes the next change one that undo takes back. Quick repeats of one gesture count as one change. */
export function checkpoint(gesture = "") {
	const now = { name: gesture, at: performance.now() };
	const continued = gesture && gesture === lastGesture.name && now.at - lastGesture.at < GESTURE_MS;
	lastGesture = now;
	if (continued) return;
	const current = tab.peek();
	const past = [...(histories.peek()[current.id]?.past ?? []), current].slice(-MOST_UNDO);
	histories.value = { ...histories.peek(), [current.id]: { past, future: [] } };
}

export function travel(from: "past" | "future") {
	const current = tab.peek();
	const history = histories.peek()[current.id];
	const target = history?.[from].at(-1);
	if (!history || !target) return;
	const to = from === "past" ? "future" : "past";
	const next = { ...history, [from]: history[from].slice(0, -1), [to]: [...history[to], current] };
	histories.value = { ...histories.peek(), [current.id]: next };
	lastGesture = { name: "", at: 0 };
	changeTab({ ...target, name: current.name, sql: current.sql });
}

export function zoomTo(range: Range, gesture = "") {
	const fitted = fit(range, trace.whole);
	if (sameRange(fitted, visible.peek())) return;
	checkpoint(gesture);
	changeTab({ window: sameRange(fitted, trace.whole) ? null : fitted });
}

/** Selects what the trace has of a stretch, and at least a nanosecond. */
export function selectTime({ start, end }: Range) {
	const from = clamp(start, trace.whole.start, trace.whole.end - 1);
	changeTab({ selection: { start: from, end: clamp(end, from + 1, trace.whole.end) } });
}

export function changePanel(id: number, changes: Partial<Panel>) {
	changeTab({ panels: panels.peek().map((panel) => (panel.id === id ? { ...panel, ...changes } : panel)) });
}

/** A change to what a panel counts or how it groups, which can be undone, and ends the choice of rows. */
export function reshapePanel(id: number, changes: Partial<Panel>) {
	checkpoint();
	changePanel(id, changes);
	choose([]);
}

export function addFilter(panel: Panel, filter: Panel["filters"][number]) {
	reshapePanel(panel.id, { filters: [...panel.filters, filter] });
}

export const choose = (rows: Chosen[]) => changeTab({ chosen: rows });

export function activatePanel(id: number) {
	if (tab.peek().activePanel !== id) changeTab({ activePanel: id, chosen: [] });
}

export function addPanel(panel: Panel) {
	if (panels.peek().length >= MOST_PANELS) throw new Error(`A tab holds at most ${MOST_PANELS} graphs.`);
	checkpoint();
	changeTab({ panels: [...panels.peek(), panel], activePanel: panel.id, chosen: [] });
}

export function removePanel(id: number) {
	checkpoint();
	const rest = panels.peek().filter((panel) => panel.id !== id);
	if (tab.peek().activePanel === id) activatePanel(rest[0]?.id ?? 0);
	changeTab({ panels: rest });
}

export function movePanel(id: number, by: number) {
	const order = [...panels.peek()];
	const from = order.findIndex((panel) => panel.id === id);
	checkpoint();
	order.splice(Math.max(0, from + by), 0, ...order.splice(from, 1));
	changeTab({ panels: order });
}

export function showTab(id: number) {
	informationShown.value = false;
	inspected.value = null;
	changeView({ activeTab: id });
}

export function addTab(added: Tab) {
	if (view.peek().tabs.length >= MOST_TABS) throw new Error(`A view holds at most ${MOST_TABS} tabs.`);
	changeView({ tabs: [...view.peek().tabs, added] });
	showTab(added.id);
}

export function closeTab(id: number) {
	const { tabs, activeTab } = view.peek();
	const rest = tabs.filter((other) => other.id !== id);
	const neighbour = rest[Math.max(0, tabs.findIndex((other) => other.id === id) - 1)];
	if (neighbour) changeView({ tabs: rest, activeTab: activeTab === id ? neighbour.id : activeTab });
}

export function showView(shown: View) {
	view.value = shown;
	showTab(shown.activeTab);
}
