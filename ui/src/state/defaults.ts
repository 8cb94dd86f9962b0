// The view that a trace opens on, and fitting a saved view to a trace.
import { clamp, fit } from "../time/range";
import { newId, newPanel } from "./panels";
import { findTable, trace } from "./trace";
import { LANE_PX, type Panel, type Tab, type View } from "./view";

// With fewer samples than this the programs hardly ran, so their waits are the story.
const FEW_SAMPLES = 50;
// Any program may read a few pages as it starts.
const FEW_DISK_REQUESTS = 500;
// Nobody records these without wanting to see them, so each gets a tab.
const ASKED_FOR = {
	file_io: "Files",
	network: "Network",
	ipc: "IPC",
	vm: "Mappings",
	syscalls: "System calls",
	cpu_idle: "Power",
	events: "Events",
	regions: "Regions",
};

/** The panel of a declared graph, if the trace has rows for it. */
export function declaredPanel(tableName: string, graphName?: string): Panel[] {
	const table = findTable(tableName);
	const graph = table?.graphs.find(({ name }) => name === graphName) ?? table?.graphs[0];
	return table && table.row_count !== 0 ? [newPanel(table, graph)] : [];
}

export function newTab(name: string, panels: Panel[]): Tab {
	const activePanel = panels[0]?.id ?? 0;
	return { id: newId(), name, window: null, selection: null, panels, activePanel, chosen: [], mode: "table", sql: "" };
}

function openingTab(name: string, [first, ...rest]: Panel[]): Tab[] {
	const notes = [...declaredPanel("marks"), ...declaredPanel("lost")];
	return first ? [newTab(name, [first, ...notes, ...rest])] : [];
}

/** A declared graph that is offered only if the trace has such rows. */
const offeredPanel = (table: string, graph: string) =>
	findTable(table)?.graphs.some(({ name }) => name === graph) ? declaredPanel(table, graph) : [];

// The graphs' share of the height when they are the story, and what of that the bars, ruler and headings take.
const TALL_SPLIT = 0.67;
const FRAME_PX = 80;
const HEADING_PX = 31;
// Below this, the side bar would leave the graphs too little.
const WIDE_PX = 900;

/** Shares out the graphs' height among the panels, less what others have taken. */
function filling(panels: Panel[], takenPx = 0): Panel[] {
	const lanes = Math.floor(((innerHeight * TALL_SPLIT - FRAME_PX - takenPx) / panels.length - HEADING_PX) / LANE_PX);
	return panels.map((panel) => ({
		...panel,
		height: LANE_PX * clamp(lanes, 3, panel.chart?.kind === "spans" ? 40 : 12),
	}));
}

/** What programs say of themselves, above the CPU time and memory that explain it. */
function programTab(): Tab[] {
	const own = [
		...offeredPanel("events", "frames"),
		...offeredPanel("events", "spans"),
		...offeredPanel("counters", "programs"),
	];
	if (!own.length) return [];
	const cpu = declaredPanel("samples");
	const tab = newTab("Program", filling([...own, ...cpu, ...declaredPanel("heap", "sites")]));
	return [{ ...tab, activePanel: cpu[0]?.id ?? tab.activePanel }];
}

/** Only a boot, a shutdown or a sleep has phases, and they are then what the trace is about. */
function bootTab(): Tab[] {
	const phases = offeredPanel("boot", "phases");
	const steps = offeredPanel("boot", "steps");
	const parts = steps.length ? steps : offeredPanel("boot", "units");
	const use = [...declaredPanel("samples"), ...declaredPanel("disk_io")];
	return phases.length ? [newTab("Boot", [...phases, ...filling([...parts, ...use], HEADING_PX + LANE_PX)])] : [];
}

/** Each sample that perf took of page faults and the like stands for as many of them as its period. */
function sampledTab(): Tab[] {
	if (!findTable("events")?.columns.some(({ name }) => name === "period")) return [];
	const layout = { group: ["name", "process", "stack"], show: ["count"], graphed: ["sum(period)"] };
	const panels = offeredPanel("events", "sampled");
	return openingTab(
		"Sampled events",
		panels.map((panel) => ({ ...panel, ...layout, presetWhere: panel.chart?.where ?? null })),
	);
}

/** Folded stacks have nothing but stacks and their weights. */
function stacksTab(): Tab {
	const layout = { group: ["stack"], show: ["sum(weight_ns)"], graphed: [] };
	const panels = declaredPanel("samples").map((panel) => ({ ...panel, ...layout }));
	return { ...newTab("Stacks", panels), mode: "flame" };
}

export function viewOf(tabs: Tab[], split = 0.5): View {
	return { wholetrace_view: 1, tabs, activeTab: tabs[0]?.id ?? 0, explorer: innerWidth >= WIDE_PX, split };
}

export function defaultView(): View {
	if (trace.timeless) return viewOf([stacksTab()]);
	const threads = () => declaredPanel("switches", "thread_lanes");
	const cpus = () => declaredPanel("switches", "cpu_lanes");
	const samples = declaredPanel("samples");
	const cpu = openingTab("CPU", [...(samples.length ? samples : declaredPanel("switches")), ...threads()]);
	const waits = openingTab("Waits", [...threads(), ...cpus()]);
	const tabs = (findTable("samples")?.row_count ?? 0) < FEW_SAMPLES ? [...waits, ...cpu] : [...cpu, ...waits];
	if ((findTable("disk_io")?.row_count ?? 0) >= FEW_DISK_REQUESTS)
		tabs.push(...openingTab("Disk", [...declaredPanel("disk_io"), ...declaredPanel("disk_io", "offset")]));
	const story = [...bootTab(), ...programTab()];
	tabs.unshift(...story, ...openingTab("Heap", [...declaredPanel("heap", "sites"), ...declaredPanel("heap", "count")]));
	tabs.push(...sampledTab());
	for (const [table, name] of Object.entries(ASKED_FOR)) tabs.push(...openingTab(name, declaredPanel(table)));
	if (!tabs.length) {
		const panels = trace.tables.flatMap((table) => (table.graphs.length ? declaredPanel(table.name) : []));
		tabs.push(newTab("Analysis", panels.slice(0, 3)));
	}
	return viewOf(tabs, story.length ? TALL_SPLIT : undefined);
}

function fitTab(tab: Tab): Tab {
	const kept = tab.panels.filter((panel) => findTable(panel.table));
	const active = kept.findIndex((panel) => panel.id === tab.activePanel);
	const panels = kept.map((panel) => ({ ...panel, id: newId() }));
	const inside = (range: Tab["window"]) =>
		range && range.start < trace.whole.end && range.end > trace.whole.start ? fit(range, trace.whole) : null;
	return {
		...tab,
		id: newId(),
		panels,
		activePanel: panels[Math.max(active, 0)]?.id ?? 0,
		chosen: active < 0 ? [] : tab.chosen,
		window: inside(tab.window),
		selection: inside(tab.selection),
	};
}

/** Gives everything a fresh id, and leaves out the tables and times that this trace lacks. */
export function fitView(view: View): View {
	const active = view.tabs.findIndex((tab) => tab.id === view.activeTab);
	const tabs = view.tabs.map(fitTab);
	return { ...view, tabs, activeTab: tabs[Math.max(active, 0)]?.id ?? 0 };
}

/** An event is named by its number, which in another trace is some other event's. */
function namesEvents({ filter }: Panel["filters"][number]): boolean {
	const paths = "keep" in filter ? filter.keep : "drop" in filter ? filter.drop : [];
	return paths.some((path) => path.at(-1)?.startsWith("#"));
}

/** Leaves out what belongs to one trace: its times and events, and its open and chosen rows. */
export function portable(view: View): View {
	const strip = (panel: Panel) => ({
		...panel,
		open: null,
		function: null,
		flameZoom: [],
		hidden: [],
		filters: panel.filters.filter((filter) => !namesEvents(filter)),
	});
	const tabs = view.tabs.map((tab) => ({
		...tab,
		window: null,
		selection: null,
		chosen: [],
		panels: tab.panels.map(strip),
	}));
	return { ...view, tabs };
}
