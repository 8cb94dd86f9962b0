// The commands that work whatever is shown.
import { takeBaseline } from "../compare/baseline";
import { paletteShown } from "../commands/Palette";
import type { Handlers } from "../commands/registry";
import { palette, setTheme, theme } from "../draw/palette";
import { hovered } from "../graphs/pointer";
import { focusGrid } from "../pivot/PivotTable";
import { declaredPanel, defaultView, newTab } from "../state/defaults";
import { newId, stackOf } from "../state/panels";
import { forgetStartupView, openViewFile, saveStartupView, saveViewFile } from "../state/saving";
import * as store from "../state/store";
import { trace } from "../state/trace";
import type { Tab } from "../state/view";
import { length, scale, shift, timeAt } from "../time/range";
import { regionsShown } from "./RegionsDialog";

const { tab, view, visible, selection, chosen, inspected, informationShown, tableMaximised } = store;

const ZOOM_STEP = 1.6;
const PAN_STEP = 0.2;

/** Around the pointer, or else the selection if that is in view, or else the middle. */
function zoomBy(factor: number) {
	const range = visible.peek();
	const middle = selection.value ? timeAt(selection.value, 0.5) : -1;
	const anchor =
		hovered.peek() === null && middle > range.start && middle < range.end
			? middle
			: timeAt(range, hovered.peek() ?? 0.5);
	store.zoomTo(scale(range, factor, anchor), "keys");
}

const panBy = (part: number) => store.zoomTo(shift(visible.peek(), length(visible.peek()) * part), "keys");

function zoomToSelection() {
	if (selection.value) store.zoomTo(selection.value);
	store.changeTab({ selection: null });
}

/** Takes one step back towards a clean page. */
function clear() {
	if (informationShown.value) informationShown.value = false;
	else if (inspected.value) inspected.value = null;
	else store.changeTab(chosen.value.length ? { chosen: [] } : { selection: null });
}

function timeCommands(): Handlers {
	const history = store.histories.value[tab.value.id];
	const zoomed = tab.value.window !== null;
	return {
		zoomToSelection: { enabled: selection.value !== null, run: zoomToSelection },
		zoomIn: { enabled: !trace.timeless, run: () => zoomBy(1 / ZOOM_STEP) },
		zoomOut: { enabled: zoomed, run: () => zoomBy(ZOOM_STEP) },
		panLeft: { enabled: zoomed, run: () => panBy(-PAN_STEP) },
		panRight: { enabled: zoomed, run: () => panBy(PAN_STEP) },
		zoomWhole: { enabled: zoomed, run: () => store.zoomTo(trace.whole) },
		clear: { run: clear },
		undo: { enabled: Boolean(history?.past.length), run: () => store.travel("past") },
		redo: { enabled: Boolean(history?.future.length), run: () => store.travel("future") },
	};
}

function step(items: { id: number }[], id: number, by: number): number {
	return items.at((items.findIndex((item) => item.id === id) + by) % items.length)?.id ?? id;
}

function showCommands(): Handlers {
	const panel = store.activePanel.value;
	const show = (mode: Tab["mode"], enabled: boolean) => ({
		enabled,
		run() {
			informationShown.value = false;
			store.changeTab({ mode });
			if (mode !== "sql") requestAnimationFrame(focusGrid);
		},
	});
	const stacked = panel !== undefined && stackOf(panel) !== undefined;
	const stepPanel = (by: number) => store.activatePanel(step(tab.value.panels, tab.value.activePanel, by));
	return {
		table: show("table", true),
		flame: show("flame", stacked),
		callers: show("callers", stacked),
		source: show("source", stacked),
		compare: show("compare", panel !== undefined),
		baseline: { enabled: panel !== undefined && !trace.timeless, run: takeBaseline },
		sql: show("sql", true),
		information: { run: () => (informationShown.value = !informationShown.value) },
		regions: { run: () => (regionsShown.value = true) },
		explorer: { run: () => store.changeView({ explorer: !view.value.explorer }) },
		maximise: { run: () => (tableMaximised.value = !tableMaximised.value) },
		nextPanel: { run: () => stepPanel(1) },
		previousPanel: { run: () => stepPanel(-1) },
		switchTheme: { run: () => setTheme(palette.value.dark ? "light" : "dark") },
		systemTheme: { checked: theme.value === "system", run: () => setTheme("system") },
		commands: { run: () => (paletteShown.value = true) },
	};
}

function freshTab(): Tab {
	const { tabs } = view.value;
	let number = tabs.length + 1;
	while (tabs.some(({ name }) => name === `Analysis ${number}`)) number++;
	return newTab(`Analysis ${number}`, declaredPanel("samples"));
}

function viewCommands(): Handlers {
	const { tabs, activeTab } = view.value;
	return {
		newTab: { run: () => store.addTab(freshTab()) },
		duplicateTab: {
			run: () => store.addTab({ ...tab.value, id: newId(), name: `${tab.value.name.slice(0, 190)} copy` }),
		},
		closeTab: { enabled: tabs.length > 1, run: () => store.closeTab(activeTab) },
		nextTab: { run: () => store.showTab(step(tabs, activeTab, 1)) },
		previousTab: { run: () => store.showTab(step(tabs, activeTab, -1)) },
		saveView: { run: saveViewFile },
		openView: { run: openViewFile },
		saveStartup: { run: saveStartupView },
		forgetStartup: { run: forgetStartupView },
		resetView: { run: () => store.showView(defaultView()) },
	};
}

export const appCommands = (): Handlers => ({ ...timeCommands(), ...showCommands(), ...viewCommands() });
