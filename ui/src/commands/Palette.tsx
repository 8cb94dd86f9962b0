// The searchable list of commands, graphs and gestures.
import { signal } from "@preact/signals";
import { Fragment } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { showGraph } from "../graphs/showGraph";
import { graphTitle } from "../state/panels";
import { trace } from "../state/trace";
import { contains } from "../text/names";
import { clamp } from "../time/range";
import { Icon } from "../widgets/Icon";
import { Keys } from "../widgets/Keys";
import { gestures } from "./catalogue";
import { commandIds, commandInfo, isEnabled, runCommand } from "./registry";

export const paletteShown = signal(false);

interface Entry {
	section: string;
	title: string;
	keys?: readonly string[];
	how?: string;
	run?: () => void;
}

function allEntries(): Entry[] {
	const commands = commandIds.map((id) => ({
		...commandInfo(id),
		run: isEnabled(id) ? () => runCommand(id) : undefined,
	}));
	const graphs = trace.tables.flatMap((table) =>
		table.graphs.map((graph) => ({
			section: "Graphs",
			title: graphTitle(table, graph),
			how: table.title,
			run: () => showGraph(table, graph),
		})),
	);
	return [...commands, ...gestures.map((gesture) => ({ section: "Mouse and keys", ...gesture })), ...graphs];
}

function Dialog() {
	const dialog = useRef<HTMLDialogElement>(null);
	const [text, setText] = useState("");
	const [cursor, setCursor] = useState(0);
	const words = text.split(/\s+/);
	const entries = allEntries().filter(({ section, title, keys = [], how = "" }) =>
		words.every((word) => contains([section, title, ...keys, how].join(" "), word)),
	);
	const runnable = entries.filter((entry) => entry.run);
	const current = runnable[cursor];

	useLayoutEffect(() => dialog.current?.showModal(), []);
	useLayoutEffect(
		() => dialog.current?.querySelector("[aria-selected=true]")?.scrollIntoView({ block: "nearest" }),
		[cursor, text],
	);

	const finish = (entry?: Entry) => {
		dialog.current?.close();
		paletteShown.value = false;
		entry?.run?.();
	};
	const onKeyDown = (event: KeyboardEvent) => {
		event.stopPropagation();
		const step = { ArrowDown: 1, ArrowUp: -1, PageDown: 10, PageUp: -10 }[event.key];
		if (step) setCursor(clamp(cursor + step, 0, runnable.length - 1));
		else if (event.key === "Enter") finish(current);
		else if (event.key === "Escape") finish();
		else return;
		event.preventDefault();
	};

	return (
		<dialog
			ref={dialog}
			class="palette"
			aria-label="Commands and shortcuts"
			onKeyDown={onKeyDown}
			onClick={(event) => event.target === dialog.current && finish()}
		>
			<label class="palette-search">
				<Icon name="search" />
				<input
					placeholder="Search commands, shortcuts and graphs"
					value={text}
					onInput={(event) => {
						setText(event.currentTarget.value);
						setCursor(0);
					}}
				/>
			</label>
			<div class="palette-list" role="listbox" aria-label="Commands">
				{entries.map((entry, at) => (
					<Fragment key={`${entry.section} ${entry.title} ${entry.how ?? ""}`}>
						{entry.section !== entries[at - 1]?.section && <h4>{entry.section}</h4>}
						<div
							role="option"
							aria-selected={entry === current}
							aria-disabled={!entry.run && !entry.how}
							onPointerMove={() => entry.run && setCursor(runnable.indexOf(entry))}
							onClick={() => entry.run && finish(entry)}
						>
							<span class="cut">{entry.title}</span>
							<span class="note">{entry.how}</span>
							{entry.keys?.slice(0, 2).map((keys) => (
								<Keys keys={keys} />
							))}
						</div>
					</Fragment>
				))}
				{!entries.length && <p class="empty">No command matches.</p>}
			</div>
		</dialog>
	);
}

export function Palette() {
	return paletteShown.value ? <Dialog /> : null;
}
