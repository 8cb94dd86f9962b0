// The controls above the table: how to look at it, and what to leave out.
import { useRef } from "preact/hooks";
import { commandHint, CommandButton } from "../commands/CommandButton";
import { commandItem, runCommand, useCommands } from "../commands/registry";
import { presetOf, stackColumns, stackOf, withPreset } from "../state/panels";
import { addFilter, mode, reshapePanel, tableMaximised } from "../state/store";
import { tableOf, trace } from "../state/trace";
import type { Panel } from "../state/view";
import { columnTitle, readable } from "../text/names";
import { Field } from "../widgets/Field";
import { Icon } from "../widgets/Icon";
import { Keys } from "../widgets/Keys";
import { openMenu } from "../widgets/Menu";
import { search, setSearch } from "./search";

const modes = {
	table: "Table",
	flame: "Flame",
	callers: "Callers",
	source: "Source",
	sql: "SQL",
	compare: "Compare",
} as const;

export function ModeTabs({ panel }: { panel: Panel | undefined }) {
	return (
		<div class="segments" role="tablist" aria-label="How to show the table">
			{(Object.keys(modes) as (keyof typeof modes)[]).map((id) => (
				<button
					role="tab"
					aria-selected={mode.value === id}
					title={commandHint(id)}
					disabled={id !== "table" && id !== "sql" && id !== "compare" && !(panel && stackOf(panel))}
					onClick={() => runCommand(id)}
				>
					{modes[id]}
				</button>
			))}
		</div>
	);
}

export function MaximiseButton() {
	return <CommandButton id="maximise" icon={tableMaximised.value ? "shrink" : "expand"} />;
}

function Presets({ panel }: { panel: Panel }) {
	const button = useRef<HTMLButtonElement>(null);
	const table = tableOf(panel);
	const current = presetOf(panel);
	useCommands(() => ({ presets: { run: () => button.current?.click() } }));
	const items = () => [
		table.title,
		...table.presets.map((preset, at) => ({
			label: preset.title,
			checked: preset === current,
			run: () => reshapePanel(panel.id, withPreset(panel, at)),
		})),
	];
	return (
		<button
			ref={button}
			class="tool presets"
			aria-label="Preset"
			title={commandHint("presets")}
			onClick={(event) => openMenu(event, items)}
		>
			{current?.title !== table.title && <small>{table.title}</small>}
			<span class="cut">{current?.title ?? "Custom"}</span>
			<Icon name="down" />
		</button>
	);
}

function StackChoice({ panel }: { panel: Panel }) {
	const items = () =>
		stackColumns(panel).map((stack) => ({
			label: columnTitle(stack),
			checked: stack === stackOf(panel),
			run: () => reshapePanel(panel.id, { stack, function: null, flameZoom: [] }),
		}));
	if (stackColumns(panel).length < 2) return null;
	return (
		<button class="tool" aria-label="Stack column" onClick={(event) => openMenu(event, items)}>
			{columnTitle(stackOf(panel) ?? "")}
			<Icon name="down" />
		</button>
	);
}

function SearchField({ panel }: { panel: Panel }) {
	const input = useRef<HTMLInputElement>(null);
	useCommands(() => ({ search: { run: () => input.current?.select() } }));
	const text = search.text.value;
	const filterToText = () => {
		const columns = tableOf(panel).columns.filter(({ type }) => ["text", "stack", "any"].includes(type));
		addFilter(panel, {
			label: `“${readable(text)}”`,
			filter: { contains: text, columns: columns.map(({ name }) => name) },
		});
		setSearch("");
	};
	const onKeyDown = (event: KeyboardEvent) => {
		if (event.key === "Escape") {
			setSearch("");
			input.current?.blur();
		} else if (event.key === "Enter" && text) {
			// A plain list has no rows to step through.
			if (event.ctrlKey || (mode.value === "table" && !panel.group.length)) filterToText();
			else search.steps.value += event.shiftKey ? -1 : 1;
		}
	};
	return (
		<label class="field search">
			<Icon name="search" />
			<input
				ref={input}
				aria-label="Search"
				placeholder="Search"
				spellcheck={false}
				value={text}
				onInput={(event) => setSearch(event.currentTarget.value)}
				onKeyDown={onKeyDown}
			/>
			{text ? <small role="status">{search.result.value}</small> : <Keys keys="/" />}
			{text && (
				<button
					class="tool"
					aria-label="Filter to this text"
					title="Filter to this text (Ctrl+Enter)"
					onClick={filterToText}
				>
					<Icon name="filter" />
				</button>
			)}
		</label>
	);
}

export function Toolbar({ panel, shelfShown }: { panel: Panel; shelfShown: boolean }) {
	const more = () => (["copy", "saveCsv", "copyCommand", "collapse", "clearFilters"] as const).map(commandItem);
	const shown = mode.value;
	return (
		<div class="toolbar">
			<ModeTabs panel={panel} />
			{!trace.timeless && <CommandButton id="why" label="Why?" />}
			<Presets panel={panel} />
			{shown === "table" ? (
				<CommandButton id="columns" icon="columns" label="Columns" pressed={shelfShown} />
			) : (
				<StackChoice panel={panel} />
			)}
			{(shown === "table" || shown === "callers") && (
				<CommandButton id="hottest" icon="flame" label="Hottest" disabled={shown === "table" && !panel.group.length} />
			)}
			{(shown === "table" || shown === "flame") && (
				<CommandButton
					id="invert"
					icon="invert"
					label="Invert"
					pressed={panel.inverted.includes(stackOf(panel) ?? "")}
					disabled={!stackOf(panel)}
				/>
			)}
			<span class="grow" />
			<Field
				command="typeWhere"
				class="where"
				icon="filter"
				label="SQL condition"
				placeholder="SQL condition"
				value={panel.where}
				onEnter={(where) => reshapePanel(panel.id, { where: where.trim() })}
			/>
			{shown !== "source" && <SearchField panel={panel} />}
			<button class="tool" aria-label="More" title="Copy, save and more" onClick={(event) => openMenu(event, more)}>
				<Icon name="more" />
			</button>
			<MaximiseButton />
		</div>
	);
}

export function Filters({ panel }: { panel: Panel }) {
	if (!panel.filters.length) return null;
	return (
		<div class="shelf" role="group" aria-label="Filters">
			{panel.filters.map(({ label, filter }, at) => (
				<button
					class="chip filter"
					title="Remove this filter"
					onClick={() => reshapePanel(panel.id, { filters: panel.filters.toSpliced(at, 1) })}
				>
					<small>{"keep" in filter ? "only" : "drop" in filter ? "without" : "with"}</small>
					<span class="cut">{readable(label)}</span>
					<Icon name="close" />
				</button>
			))}
		</div>
	);
}
