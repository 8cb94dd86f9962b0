// In place of the table: the causes of a critical path, with the stacks of one of them or the flame graph of all.
import { useState } from "preact/hooks";
import type { Cause, WhyReply } from "../api/why";
import { runCommand, useCommands } from "../commands/registry";
import { Stack } from "../detail/Inspector";
import { MaximiseButton } from "../detail/Toolbar";
import { palette } from "../draw/palette";
import { zoomTo } from "../state/store";
import { trace } from "../state/trace";
import { readable } from "../text/names";
import { shellPath } from "../text/shell";
import { copyText } from "../text/transfer";
import { formatCount, formatDuration, formatRange, formatShare, plural } from "../text/values";
import { Icon } from "../widgets/Icon";
import { Failure } from "../widgets/Notices";
import { answer, ask, chosenCause } from "./asking";
import { colourOfKind } from "./paint";
import { PathFlame } from "./PathFlame";
import { elapsedOf } from "./PathLanes";

const SHOWN_DETAILS = 2;

function CauseRow({ cause, at, elapsed }: { cause: Cause; at: number; elapsed: number }) {
	const chosen = chosenCause.value === at;
	return (
		<button class="cause" aria-pressed={chosen} onClick={() => (chosenCause.value = chosen ? null : at)}>
			<span class="amount">{formatDuration(cause.duration_ns)}</span>
			<span class="amount">{formatShare(cause.duration_ns, elapsed)}</span>
			<span class="kind">
				<i class="swatch" style={{ color: colourOfKind(palette.value, cause.kind) }} />
				{cause.kind}
			</span>
			<span class="cut">
				<b>{readable(cause.name)}</b> <small>{cause.tid}</small> {cause.place && `in ${readable(cause.place)}`}
			</span>
			{cause.details.slice(0, chosen ? undefined : SHOWN_DETAILS).map(({ text, duration_ns: time }) => (
				<small class="cut" title={readable(text)}>
					{time < cause.duration_ns && `${formatShare(time, elapsed)} `}
					{readable(text)}
				</small>
			))}
		</button>
	);
}

function Causes({ reply }: { reply: WhyReply }) {
	const elapsed = elapsedOf(reply);
	const rest = elapsed - reply.causes.reduce((sum, cause) => sum + cause.duration_ns, 0);
	return (
		<div class="causes" role="group" aria-label="Causes">
			{reply.causes.map((cause, at) => (
				<CauseRow key={at} {...{ cause, at, elapsed }} />
			))}
			{rest > 0 && (
				<p class="note">
					{formatDuration(rest)} in {plural(reply.cause_count - reply.causes.length, "smaller cause")}
				</p>
			)}
			{reply.advice.map((sentence) => (
				<p class="note">{readable(sentence)}</p>
			))}
		</div>
	);
}

function Chain({ cause }: { cause: Cause }) {
	const { from_ns: start, to_ns: end } = cause.longest;
	const margin = Math.ceil((end - start) / 2);
	const skipped = cause.waiter_count + 1 - cause.chain.length;
	return (
		<div class="inspector-body chain" tabIndex={0}>
			<p class="note">
				{cause.count > 1 ? `The longest of ${formatCount(cause.count)} stretches` : "One stretch"},{" "}
				{formatDuration(end - start)}
				{skipped > 0 && `, without ${plural(skipped, "thread")} from the middle of its chain`}
				<button class="chip" onClick={() => zoomTo({ start: start - margin, end: end + margin })}>
					Zoom to it
				</button>
			</p>
			<div class="stacks">
				{cause.chain.map(({ name, tid, stack }, at) => (
					<Stack
						key={at}
						name="stack"
						title={`${readable(name)} ${tid} ${at < cause.chain.length - 1 ? "waits →" : `· ${cause.kind}`}`}
						stack={stack ?? ""}
					/>
				))}
			</div>
		</div>
	);
}

function commandOf({ threads, range }: WhyReply) {
	const stretch = formatRange({ start: range.from_ns, end: range.to_ns });
	return `wholetrace why ${shellPath(trace.file)} --tid ${threads[0]?.tid ?? ""} --range ${stretch}`;
}

export function WhyPane() {
	const [flameShown, setFlameShown] = useState(false);
	const { reply, error } = answer.value;
	const copyCommand = () => reply && copyText(commandOf(reply), "the command");
	useCommands(() => ({
		table: { run: () => setFlameShown(false) },
		flame: { run: () => setFlameShown(true) },
		callers: { run: () => undefined, enabled: false },
		source: { run: () => undefined, enabled: false },
		sql: { run: () => undefined, enabled: false },
		copyCommand: { run: copyCommand },
		clear: { run: () => (chosenCause.value === null ? ask(undefined) : (chosenCause.value = null)) },
	}));
	const [subject, cause] = [reply?.threads[0], reply?.causes[chosenCause.value ?? 0]];
	return (
		<>
			<div class="toolbar">
				<h3 class="cut why-title">
					{reply && subject ? `${formatDuration(elapsedOf(reply))} of ${readable(subject.name)} ` : "Why "}
					<small>{subject?.tid}</small>
				</h3>
				<span class="grow" />
				<div class="segments" role="tablist" aria-label="What to show beside the causes">
					{["Stacks", "Flame"].map((title, at) => (
						<button role="tab" aria-selected={flameShown === at > 0} onClick={() => setFlameShown(at > 0)}>
							{title}
						</button>
					))}
				</div>
				<button
					class="tool"
					aria-label="Copy as a command"
					title="Copy as a command"
					onClick={() => runCommand("copyCommand")}
				>
					<Icon name="copy" />
				</button>
				<MaximiseButton />
				<button
					class="tool"
					aria-label="Back to the table"
					title="Back to the table (Esc)"
					onClick={() => ask(undefined)}
				>
					<Icon name="close" />
				</button>
			</div>
			<div class="detail-body why">
				{reply && <Causes reply={reply} />}
				{reply &&
					(flameShown ? <PathFlame key={commandOf(reply)} flame={reply.flame} /> : cause && <Chain cause={cause} />)}
				{!reply && (error ? <Failure message={error} /> : <p class="empty late">Following the waits…</p>)}
			</div>
		</>
	);
}
