import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { commandHint, CommandButton } from "../commands/CommandButton";
import { commandItem, runCommand, useCommands } from "../commands/registry";
import { hasLosses, information } from "../state/information";
import { changeTab, closeTab, informationShown, showTab, view } from "../state/store";
import { baseName, trace } from "../state/trace";
import type { Tab } from "../state/view";
import { readable } from "../text/names";
import { Icon } from "../widgets/Icon";
import { Keys } from "../widgets/Keys";
import { openMenu } from "../widgets/Menu";
import { Logo } from "./Loading";

function NameEditor({ tab, done }: { tab: Tab; done: () => void }) {
	const input = useRef<HTMLInputElement>(null);
	useLayoutEffect(() => input.current?.select(), []);
	const onKeyDown = (event: KeyboardEvent) => {
		if (event.key === "Escape" && input.current) input.current.value = tab.name;
		if (event.key === "Escape" || event.key === "Enter") input.current?.blur();
	};
	const onBlur = () => {
		changeTab({ name: input.current?.value.trim() || tab.name }, tab.id);
		done();
	};
	return (
		<input ref={input} aria-label="Name of the tab" maxLength={60} defaultValue={tab.name} {...{ onKeyDown, onBlur }} />
	);
}

function Tabs() {
	const { tabs, activeTab } = view.value;
	const [renaming, setRenaming] = useState(false);
	useCommands(() => ({ renameTab: { run: () => setRenaming(true) } }));
	const strip = useRef<HTMLDivElement>(null);
	useLayoutEffect(() => strip.current?.querySelector(".active")?.scrollIntoView({ block: "nearest" }), [activeTab]);
	const menu = () => (["renameTab", "duplicateTab", "closeTab"] as const).map(commandItem);
	return (
		<div
			ref={strip}
			class="tabs"
			role="tablist"
			aria-label="Analysis tabs"
			onWheel={({ deltaY }) => strip.current?.scrollBy(deltaY, 0)}
		>
			{tabs.map((tab) => {
				const active = tab.id === activeTab && !informationShown.value;
				const onContextMenu = (event: Event) => {
					showTab(tab.id);
					openMenu(event, menu);
				};
				return (
					<div key={tab.id} class={active ? "tab active" : "tab"}>
						{active && renaming ? (
							<NameEditor tab={tab} done={() => setRenaming(false)} />
						) : (
							<button
								role="tab"
								class="cut"
								aria-selected={active}
								onClick={() => showTab(tab.id)}
								onDblClick={() => setRenaming(true)}
								onContextMenu={onContextMenu}
							>
								{readable(tab.name)}
							</button>
						)}
						{tabs.length > 1 && (
							<button class="tool on-hover" aria-label={`Close ${readable(tab.name)}`} onClick={() => closeTab(tab.id)}>
								<Icon name="close" />
							</button>
						)}
					</div>
				);
			})}
		</div>
	);
}

function InformationButton() {
	const { reply } = information.value;
	const warnings = reply !== null && hasLosses(reply);
	return (
		<button
			class={warnings ? "tool warned" : "tool"}
			aria-label="Trace information"
			aria-pressed={informationShown.value}
			title={commandHint("information")}
			onClick={() => runCommand("information")}
		>
			<Icon name={warnings ? "warn" : "info"} />
			<span>Trace information</span>
		</button>
	);
}

export function TopBar() {
	const views = () => [
		...(["saveView", "openView"] as const).map(commandItem),
		"",
		...(["saveStartup", "forgetStartup", "resetView"] as const).map(commandItem),
	];
	const themes = () => (["switchTheme", "systemTheme"] as const).map(commandItem);
	return (
		<header class="top-bar">
			<div class="brand">
				<Logo />
				<h1 class="cut" title={readable(trace.file)}>
					{readable(baseName(trace.file))}
				</h1>
				<CommandButton id="explorer" icon="sidebar" />
			</div>
			<Tabs />
			<CommandButton id="newTab" icon="add" />
			<span class="grow" />
			<button class="field command-search" aria-label="Commands and shortcuts" onClick={() => runCommand("commands")}>
				<Icon name="search" />
				<span class="cut">Commands and shortcuts</span>
				<Keys keys="?" />
			</button>
			<InformationButton />
			<button class="tool" onClick={(event) => openMenu(event, views)}>
				Views
				<Icon name="down" />
			</button>
			<span class="toolbar-item" onContextMenu={(event) => openMenu(event, themes)}>
				<CommandButton id="switchTheme" icon="theme" />
			</span>
		</header>
	);
}
