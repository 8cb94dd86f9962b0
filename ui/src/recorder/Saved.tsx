// The traces in the folder.
import { useState } from "preact/hooks";
import { call } from "../api/client";
import type { SavedTrace } from "../api/recorder";
import { contains, readable } from "../text/names";
import { formatCount, formatSize } from "../text/values";
import { Icon, type IconName } from "../widgets/Icon";
import { Failure, notifyFailure } from "../widgets/Notices";
import { Dialog } from "../widgets/Dialog";
import { formatLength } from "./length";
import { refreshAll, recordings, saved } from "./live";

const SEARCH_FROM = 8; // traces

interface Question {
	kind: "annotate" | "rename" | "delete";
	trace: SavedTrace;
	text: string;
}

const stem = (name: string) => name.replace(/\.wtr$/i, "");

function Ask({ question, onClose }: { question: Question; onClose: () => void }) {
	const { name, has_notes } = question.trace;
	const [text, setText] = useState(question.text);
	const onInput = (event: { currentTarget: { value: string } }) => setText(event.currentTarget.value);
	const notes = readable(`${stem(name)}.txt`);
	if (question.kind === "annotate")
		return (
			<Dialog
				after={refreshAll}
				title={`Notes on ${readable(name)}`}
				verb="Save notes"
				act={() => call("annotate", { name, text })}
				onClose={onClose}
			>
				<textarea aria-label="Notes" rows={12} value={text} onInput={onInput} />
				<small>The list shows the first paragraph. They are kept beside the trace, in {notes}.</small>
			</Dialog>
		);
	if (question.kind === "rename")
		return (
			<Dialog
				after={refreshAll}
				title={`Rename ${readable(name)}`}
				verb="Rename"
				act={() => call("rename", { name, to: `${stem(text.trim())}.wtr` })}
				onClose={onClose}
			>
				<label class="field">
					<input aria-label="New name" required spellcheck={false} value={text} onInput={onInput} />
					<small>.wtr</small>
				</label>
			</Dialog>
		);
	return (
		<Dialog
			after={refreshAll}
			title={`Delete ${readable(name)}?`}
			verb="Delete"
			grave
			act={() => call("delete", { name })}
			onClose={onClose}
		>
			<p>The trace {has_notes && `and its notes in ${notes} `}will be gone for good.</p>
		</Dialog>
	);
}

function Row({ trace, inUse, ask }: { trace: SavedTrace; inUse: boolean; ask: (question: Question) => void }) {
	const { name, problem, length_ns, description } = trace;
	const annotate = () =>
		void call("notes", { name }).then(
			({ text }) => ask({ kind: "annotate", trace, text: text || description }),
			notifyFailure,
		);
	const tool = (label: string, icon: IconName, onClick: () => void, disabled = false) => (
		<button class="tool" aria-label={label} title={label} {...{ onClick, disabled }}>
			<Icon name={icon} />
		</button>
	);
	const href = `traces/${encodeURIComponent(name)}/`;
	const badge = inUse ? "being recorded" : length_ns !== null && !trace.finished ? "unfinished" : "";
	return (
		<tr>
			<th scope="row">
				<div class="choice">
					<a
						class="cut"
						href={href}
						target="_blank"
						title={`Saved ${new Date(trace.modified_s * 1000).toLocaleString()}`}
					>
						{readable(stem(name))}
					</a>
					{name.includes("_incident-") && <span class="badge warned">incident</span>}
					{badge && <span class="badge">{badge}</span>}
				</div>
				{description && <p class="description">{description.split("\n").map(readable).join("\n")}</p>}
				{problem && !inUse && <p class="description problem">{readable(problem)}</p>}
			</th>
			<td>{length_ns === null ? "–" : formatLength(length_ns)}</td>
			<td>{formatSize(trace.size)}</td>
			<td>
				<div class="choice">
					<a class="button" href={href} target="_blank">
						Open
					</a>
					{tool("Annotate", "note", annotate)}
					{tool("Rename", "pen", () => ask({ kind: "rename", trace, text: stem(name) }), inUse)}
					{tool("Delete", "bin", () => ask({ kind: "delete", trace, text: "" }), inUse)}
				</div>
			</td>
		</tr>
	);
}

export function Saved({ folder }: { folder: string }) {
	const [question, ask] = useState<Question | null>(null);
	const [search, setSearch] = useState("");
	const [list, failure] = [saved.latest.value, saved.failure.value];
	const all = list?.traces ?? [];
	const shown = all.filter(({ name, description }) => contains(`${name}\n${description}`, search.trim()));
	const written = recordings.latest.value?.recordings.map(({ file }) => file) ?? [];
	return (
		<section class={failure ? "box stale" : "box"} aria-label="Saved traces">
			<header class="choice">
				<h2>Saved traces</h2>
				<small class="cut grow">{readable(folder)}</small>
				<label class="field" hidden={all.length < SEARCH_FROM && !search}>
					<Icon name="search" />
					<input
						aria-label="Search"
						placeholder="Name or description"
						onInput={(event) => setSearch(event.currentTarget.value)}
					/>
				</label>
			</header>
			{failure && failure !== recordings.failure.value && <Failure message={failure} />}
			{shown.length > 0 && (
				<table class="traces">
					<thead>
						<tr>
							<th scope="col">Newest first</th>
							<th scope="col">Length</th>
							<th scope="col">Size</th>
							<td />
						</tr>
					</thead>
					<tbody>
						{shown.map((trace) => (
							<Row key={trace.name} {...{ trace, ask }} inUse={written.includes(`${folder}/${trace.name}`)} />
						))}
					</tbody>
				</table>
			)}
			{list && !shown.length && (
				<p class="empty">
					{all.length ? "No trace matches." : "This folder has no traces yet. What you save appears here."}
				</p>
			)}
			{list && list.count > all.length && (
				<small>
					These are the newest {formatCount(all.length)} of {formatCount(list.count)}.
				</small>
			)}
			{question && <Ask question={question} onClose={() => ask(null)} />}
		</section>
	);
}
