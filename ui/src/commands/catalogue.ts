// Every command's title and keys, in the order of the searchable list. docs/viewer.md has the main ones.

export interface CommandInfo {
	section: string;
	title: string;
	keys?: readonly string[];
	/** Its Ctrl keys work inside a text field too. */
	whileTyping?: boolean;
}

function section<K extends string>(name: string, commands: Record<K, Omit<CommandInfo, "section">>) {
	const entries = Object.entries<Omit<CommandInfo, "section">>(commands);
	return Object.fromEntries(entries.map(([id, info]) => [id, { ...info, section: name }])) as Record<K, CommandInfo>;
}

export const catalogue = {
	...section("Time", {
		why: { title: "Why did it take so long?", keys: ["Y"] },
		zoomToSelection: { title: "Zoom to the selection", keys: ["Z", "Ctrl+."] },
		zoomIn: { title: "Zoom in", keys: ["W", "+", "="] },
		zoomOut: { title: "Zoom out", keys: ["S", "-"] },
		panLeft: { title: "Pan left", keys: ["A"] },
		panRight: { title: "Pan right", keys: ["D"] },
		zoomWhole: { title: "Show the whole trace", keys: ["0"] },
		typeRange: { title: "Type a range to select", keys: ["R"] },
		clear: { title: "Clear the highlight, then the selection", keys: ["Escape"] },
		undo: { title: "Undo a zoom, filter or layout", keys: ["Ctrl+Z", "U"] },
		redo: { title: "Redo", keys: ["Ctrl+Shift+Z", "Shift+U", "Ctrl+Y"] },
	}),
	...section("Table", {
		hottest: { title: "Follow the hottest path", keys: ["H"] },
		collapse: { title: "Close all rows", keys: ["Shift+H"] },
		search: { title: "Search", keys: ["/", "Ctrl+F"], whileTyping: true },
		filterTo: { title: "Filter to the chosen rows", keys: ["F"] },
		filterOut: { title: "Filter out the chosen rows", keys: ["X"] },
		typeWhere: { title: "Filter by an SQL condition", keys: ["Q"] },
		clearFilters: { title: "Remove all filters", keys: ["Shift+F"] },
		columns: { title: "Choose columns", keys: ["C"] },
		presets: { title: "Choose a preset", keys: ["P"] },
		invert: { title: "Invert the stacks", keys: ["I"] },
		copy: { title: "Copy the chosen rows", keys: ["Ctrl+C"] },
		saveCsv: { title: "Save as CSV" },
		copyCommand: { title: "Copy as a wholetrace command" },
		runSql: { title: "Run the SQL query", keys: ["Ctrl+Enter"], whileTyping: true },
	}),
	...section("Show", {
		table: { title: "Pivot table", keys: ["1"] },
		flame: { title: "Flame graph", keys: ["2"] },
		callers: { title: "Callers and callees", keys: ["3"] },
		source: { title: "Source lines", keys: ["4"] },
		sql: { title: "SQL", keys: ["5"] },
		compare: { title: "Compare with another range or trace", keys: ["7"] },
		baseline: { title: "Use this range as the “before” of a comparison", keys: ["B"] },
		information: { title: "Trace information", keys: ["Shift+I"] },
		regions: { title: "Define regions", keys: ["Shift+R"] },
		explorer: { title: "Graph explorer", keys: ["E"] },
		maximise: { title: "Give the table the whole height", keys: ["M"] },
		nextPanel: { title: "Next graph's table", keys: ["G"] },
		previousPanel: { title: "Previous graph's table", keys: ["Shift+G"] },
		switchTheme: { title: "Switch between light and dark", keys: ["T"] },
		systemTheme: { title: "Follow the system's theme" },
		commands: { title: "Commands and shortcuts", keys: ["?", "Ctrl+K"], whileTyping: true },
	}),
	...section("Views", {
		newTab: { title: "New tab", keys: ["N"] },
		duplicateTab: { title: "Duplicate this tab", keys: ["Shift+N"] },
		renameTab: { title: "Rename this tab", keys: ["F2"] },
		closeTab: { title: "Close this tab" },
		nextTab: { title: "Next tab", keys: ["]"] },
		previousTab: { title: "Previous tab", keys: ["["] },
		saveView: { title: "Save the view to a file", keys: ["Ctrl+S"], whileTyping: true },
		openView: { title: "Open a saved view or .wpaProfile", keys: ["Ctrl+O"], whileTyping: true },
		saveStartup: { title: "Make this the startup view" },
		forgetStartup: { title: "Forget the startup view" },
		resetView: { title: "Reset to the built-in view" },
	}),
};

export type CommandId = keyof typeof catalogue;

/** What the mouse does, and keys that belong to one widget: listed, but not run from the list. */
export const gestures = [
	{ title: "Select a stretch of time", how: "Drag in a graph" },
	{ title: "Zoom at the pointer", how: "Ctrl + wheel" },
	{ title: "Pan", how: "Shift + wheel, or Shift + drag" },
	{ title: "See an event, its stack and its waker", how: "Click a span or point" },
	{ title: "Select the time of a frame or span", how: "Click its bar; double-click it in a lane" },
	{ title: "Hide a series; show only that one", how: "Click, Alt + click the legend" },
	{ title: "Group by a column", how: "Drag it left of the gold bar" },
	{ title: "Graph a column", how: "Drag it right of the blue bar" },
	{ title: "Move a column with the keyboard", how: "Shift + ← → on its heading" },
	{ title: "Average, percentiles and other aggregates", how: "Right-click a heading" },
	{ title: "Move among rows; open and close them", how: "Arrow keys" },
	{ title: "Choose several rows", how: "Ctrl + click, Shift + click" },
	{ title: "Zoom a flame graph", how: "Double-click, or Enter" },
];
