// The range that the figures are for, and the keys that are of most use right now.
import { working } from "../api/client";
import type { CommandId } from "../commands/catalogue";
import { commandInfo, isEnabled, runCommand } from "../commands/registry";
import { analysed, changeTab, chosen, informationShown, mode, selection, tab, visible, zoomTo } from "../state/store";
import { trace } from "../state/trace";
import { readable } from "../text/names";
import { formatDuration, formatRange, parseRange, plural } from "../text/values";
import { length } from "../time/range";
import { Field } from "../widgets/Field";
import { Keys } from "../widgets/Keys";

function hints(): [CommandId, string][] {
	if (informationShown.value) return [["clear", "back"]];
	if (mode.value === "sql") return [["runSql", "run"]];
	if (chosen.value.length)
		return [
			["hottest", "hottest path"],
			["filterTo", "filter to"],
			["filterOut", "filter out"],
			["callers", "callers"],
			["source", "source"],
			["clear", "clear"],
		];
	if (selection.value)
		return [
			["zoomToSelection", "zoom to it"],
			["hottest", "hottest path"],
			["flame", "flame graph"],
			["clear", "clear"],
		];
	if (tab.value.window)
		return [
			["panLeft", "left"],
			["panRight", "right"],
			["zoomIn", "in"],
			["zoomOut", "out"],
			["zoomWhole", "whole trace"],
			["undo", "undo"],
		];
	return [
		["zoomIn", "zoom in"],
		["hottest", "hottest path"],
		["flame", "flame graph"],
		["commands", "all shortcuts"],
	];
}

function select(text: string) {
	const range = text.trim() ? parseRange(text, trace.whole) : null;
	if (range && (range.start < visible.value.start || range.end > visible.value.end)) zoomTo(trace.whole);
	changeTab({ selection: range });
}

function Working() {
	return <i class="working late" role="progressbar" aria-label="Working" hidden={!working.value} />;
}

function AnalysedRange() {
	const range = analysed.value ?? trace.whole;
	const everything = trace.partial ? "Loaded part" : "Whole trace";
	return (
		<>
			<span>{selection.value ? "Selected" : tab.value.window ? "In view" : everything}</span>
			<b>{formatDuration(length(range))}</b>
			<Field command="typeRange" class="range" label="Range" value={formatRange(range)} onEnter={select} />
		</>
	);
}

export function StatusBar() {
	const rows = chosen.value;
	return (
		<footer class="status-bar">
			{trace.timeless ? <span>This file has no times, and its weights are in its own unit</span> : <AnalysedRange />}
			{rows.length > 0 && (
				<span class="cut highlighting">
					{" "}
					Highlighting <b>{rows.length > 1 ? plural(rows.length, "row") : readable(rows[0]?.label ?? "")}</b>
				</span>
			)}
			<Working />
			<div class="hints grow">
				{!trace.timeless && !analysed.value && !rows.length && !informationShown.value && (
					<span class="hint">Drag in a graph to select</span>
				)}
				{hints()
					.filter(([id]) => isEnabled(id) && id !== mode.value)
					.map(([id, text]) => (
						<button key={id} class="hint" tabIndex={-1} onClick={() => runCommand(id)}>
							<Keys keys={commandInfo(id).keys?.[0] ?? ""} /> {text}
						</button>
					))}
			</div>
		</footer>
	);
}
