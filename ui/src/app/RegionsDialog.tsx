// Defines regions: by choosing their events, by typing as for --region, or from a file.
import { signal } from "@preact/signals";
import { useState } from "preact/hooks";
import { useQuery } from "../api/useQuery";
import { showGraph } from "../graphs/showGraph";
import { defineRegions, regionTexts } from "../state/regions";
import { findTable } from "../state/trace";
import { MOST_VIEW_BYTES } from "../state/view";
import { readable } from "../text/names";
import { chooseFile, readText } from "../text/transfer";
import { Dialog } from "../widgets/Dialog";
import { Icon } from "../widgets/Icon";
import { notifyFailure } from "../widgets/Notices";

export const regionsShown = signal(false);

const quoted = (name: string) => (/^[\w-]+$/.test(name) ? name : `"${name}"`);

/** The trace's events as a definition names them, the most frequent first. */
function useEventNames(): string[] {
	const pivot = { from: { table: "events" }, group: [{ column: "name" }], show: ["count", "provider"] };
	const { reply } = useQuery("children", { pivot, path: [], offset: 0, limit: 1000 });
	return (reply?.rows ?? []).flatMap(({ label, values: [, provider] }) =>
		typeof label === "string" ? [(typeof provider === "string" ? `${quoted(provider)}:` : "") + quoted(label)] : [],
	);
}

interface Parts {
	name: string;
	start: string;
	stop: string;
	key: string;
	label: string;
}

function definitionOf({ name, start, stop, key, label }: Parts): string {
	if (!start || !stop) return "";
	const named = name.trim() ? `${quoted(name.trim())} = ` : "";
	return `${named}${start} .. ${stop} by ${key}${label && ` as ${label}`}`;
}

function Builder({ onChange }: { onChange: (definition: string) => void }) {
	const [parts, setParts] = useState<Parts>({ name: "", start: "", stop: "", key: "thread", label: "" });
	const events = useEventNames();
	const fields = findTable("events")?.columns.flatMap(({ field, name }) => (field ? [name] : [])) ?? [];
	const change = (part: keyof Parts, value: string) => {
		const next = { ...parts, [part]: value };
		setParts(next);
		onChange(definitionOf(next));
	};
	const choice = (title: string, part: keyof Parts, options: string[]) => (
		<label>
			{title}
			<select aria-label={title} value={parts[part]} onChange={(event) => change(part, event.currentTarget.value)}>
				{options.map((option) => (
					<option value={option}>{readable(option)}</option>
				))}
			</select>
		</label>
	);
	return (
		<div class="region-parts">
			<label>
				Name
				<input aria-label="Name" value={parts.name} onInput={(event) => change("name", event.currentTarget.value)} />
			</label>
			{choice("Starts at", "start", ["", ...events])}
			{choice("Stops at", "stop", ["", ...events])}
			{choice("With the same", "key", ["thread", "process", "any", ...fields])}
			{choice("Labelled by", "label", ["", ...fields])}
		</div>
	);
}

const isXml = (text: string) => text.trimStart().startsWith("<");

function Editor() {
	const [texts, setTexts] = useState(regionTexts.value ?? []);
	const [draft, setDraft] = useState("");
	const addFile = async () => {
		const file = await chooseFile(".xml,.txt,.regions");
		if (!file) return;
		if (file.size > MOST_VIEW_BYTES) throw new Error(`${readable(file.name)} is over 1 MiB.`);
		const text = await readText(file);
		setTexts((before) => [...before, text]);
	};
	const act = async () => {
		await defineRegions(draft.trim() ? [...texts, draft.trim()] : texts);
		const table = findTable("regions");
		if (table?.row_count) showGraph(table, table.graphs[0]);
	};
	return (
		<Dialog title="Regions" verb="Show" act={act} onClose={() => (regionsShown.value = false)}>
			<p class="note">A region lasts from a start event to the next stop event that matches it.</p>
			{texts.map((text, at) => (
				<div class="choice">
					<code class="cut grow">{isXml(text) ? "Regions of interest, in XML" : readable(text)}</code>
					<button type="button" class="tool" aria-label="Remove" onClick={() => setTexts(texts.toSpliced(at, 1))}>
						<Icon name="close" />
					</button>
				</div>
			))}
			<Builder onChange={setDraft} />
			<textarea
				aria-label="Definition"
				placeholder="request = server:accept[size > 0] .. server:reply by id as url"
				rows={2}
				spellcheck={false}
				value={draft}
				onInput={(event) => setDraft(event.currentTarget.value)}
			/>
			<div class="choice">
				<button type="button" class="button" onClick={() => void addFile().catch(notifyFailure)}>
					Add a file
				</button>
				<span class="note">Such lines, or WPA’s regions of interest</span>
			</div>
		</Dialog>
	);
}

export const RegionsDialog = () => (regionsShown.value ? <Editor /> : null);
