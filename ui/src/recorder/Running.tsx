// The recordings under way, whoever started them.
import { useState } from "preact/hooks";
import { call } from "../api/client";
import type { Recording } from "../api/recorder";
import { readable } from "../text/names";
import { formatCount, formatShare, formatSize, plural } from "../text/values";
import { Icon } from "../widgets/Icon";
import { keyCaps } from "../widgets/Keys";
import { Failure, notify } from "../widgets/Notices";
import { Access } from "./Access";
import { Dialog } from "../widgets/Dialog";
import { formatLength } from "./length";
import { refreshAll, recordings, useLiveAction } from "./live";

const PLACES = { ring: "Ring", file: "File", circular: "Circular file", rotate: "Files that rotate" };

function Figures({ figures, ended }: { figures: NonNullable<Recording["figures"]>; ended: boolean }) {
	const counts = { event: figures.lost_events, stack: figures.lost_stacks, gap: figures.gaps };
	const losses = Object.entries(counts).flatMap(([noun, count]) => (count ? [plural(count, noun)] : []));
	const cpu = formatShare(figures.recorder_cpu_ns, Math.max(figures.age_ns, figures.recorder_cpu_ns, 1));
	const shown = [
		["Age", formatLength(figures.age_ns), `${formatCount(figures.events)} events`],
		["Holds", formatLength(figures.held_ns), "for a save"],
		["Size", formatSize(figures.size), `of ${formatSize(figures.size_limit)}`],
		["Losses", losses[0] ?? "None", losses.slice(1).join(", ")],
		["Cost", ended ? "–" : `${cpu} of a CPU`, ended ? "" : `${formatSize(figures.recorder_memory)} of memory`],
	];
	return (
		<dl class="figures">
			{shown.map(([term, value, more]) => (
				<div key={term} class={term === "Losses" && losses.length ? "warned" : undefined}>
					<dt>{term}</dt>
					<dd>
						<b>{value}</b>
						<small>{more}</small>
					</dd>
				</div>
			))}
		</dl>
	);
}

function Remarks({ recording }: { recording: Recording }) {
	const { shortcut, left_out, file, remark } = recording;
	return (
		<>
			{shortcut && (
				<p class="choice shortcut">
					<span class="keys">
						{keyCaps(shortcut).map((key) => (
							<kbd>{key}</kbd>
						))}
					</span>
					<span class="cut">saves it from anywhere, in {readable(recording.shortcut_folder)}</span>
				</p>
			)}
			{file && <p class="note cut">File: {readable(file)}</p>}
			{left_out && (
				<p class="note cut" title={left_out}>
					Left out, since this machine lacks them: {readable(left_out)}
				</p>
			)}
			{remark && <p class="remark">{readable(remark)}</p>}
		</>
	);
}

function Card({ recording, folder }: { recording: Recording; folder: string }) {
	const { name, state, figures } = recording;
	const [note, setNote] = useState("");
	const [cancelling, setCancelling] = useState(false);
	const { doing, failure, run } = useLiveAction();
	const ended = state === "ended";
	const keep = (how: "save" | "stop") =>
		void run(how, async () => {
			const { file } = await call(how, { name, note: note.trim() });
			notify(`Saved ${readable(file.startsWith(`${folder}/`) ? file.slice(folder.length + 1) : file)}`);
			setNote("");
		});
	const onSubmit = (event: Event) => {
		event.preventDefault();
		keep(ended ? "stop" : "save");
	};
	const idle = doing === "" && (ended || state === "recording");
	return (
		<article class="recording" aria-label={name} data-state={state}>
			<header class="choice">
				<span class="lamp" />
				<h3>{name}</h3>
				<span class="badge">{state}</span>
				<span class="note cut" title={`Sources: ${recording.sources}\nStacks: ${recording.stacks}`}>
					{[PLACES[recording.mode], recording.scope, recording.sources.replaceAll(",", ", ")]
						.filter(Boolean)
						.map(readable)
						.join(" · ")}
				</span>
			</header>
			{figures && <Figures figures={figures} ended={ended} />}
			<Remarks recording={recording} />
			<form class="choice" onSubmit={onSubmit}>
				<label class="field grow" hidden={ended}>
					<input
						aria-label="Description"
						placeholder="Reproduce the problem, then say what happened"
						value={note}
						onInput={(event) => setNote(event.currentTarget.value)}
					/>
				</label>
				<button
					class="button primary"
					disabled={!idle}
					title={ended ? "Keep its trace" : "Save what it holds, and go on recording"}
				>
					<Icon name="save" />
					{doing === "save" ? "Saving…" : "Save"}
				</button>
				<button
					type="button"
					class="button"
					hidden={ended}
					disabled={!idle}
					title="Save what it holds, and end it"
					onClick={() => keep("stop")}
				>
					<Icon name="stop" />
					{doing === "stop" ? "Stopping…" : "Stop"}
				</button>
				<button
					type="button"
					class="button"
					disabled={doing !== ""}
					title="End it without saving"
					onClick={() => setCancelling(true)}
				>
					Cancel
				</button>
			</form>
			{failure && <Failure message={failure} />}
			{cancelling && (
				<Dialog
					after={refreshAll}
					title={`Cancel ${name}?`}
					verb="Discard"
					grave
					act={() => call("cancel", { name })}
					onClose={() => setCancelling(false)}
				>
					<p>The recording ends, and what it holds is dropped. Traces that were saved from it stay.</p>
				</Dialog>
			)}
		</article>
	);
}

export function Running({ folder }: { folder: string }) {
	const [dismissed, dismiss] = useState("");
	const [status, failure] = [recordings.latest.value, recordings.failure.value];
	return (
		<section class={failure ? "box stale" : "box"} aria-label="Recordings">
			<header class="choice">
				<h2 class="grow">Recordings</h2>
				<small>They go on when this page is closed, until you stop or cancel them.</small>
			</header>
			{failure && <Failure message={failure} />}
			{status?.notice && status.notice !== dismissed && (
				<div class="choice">
					<p class="remark grow">{readable(status.notice)}</p>
					<button class="tool" aria-label="Dismiss" onClick={() => dismiss(status.notice)}>
						<Icon name="close" />
					</button>
				</div>
			)}
			{status && status.access !== "ready" && <Access {...{ status, folder }} />}
			{status?.recordings.map((recording) => (
				<Card key={recording.name} {...{ recording, folder }} />
			))}
			{status?.access === "ready" && !status.recordings.length && (
				<p class="empty">Nothing is being recorded. Press Start, reproduce the problem, and then save.</p>
			)}
		</section>
	);
}
