// A function's source, with the weight of each line.
import { useLayoutEffect, useRef } from "preact/hooks";
import type { ColumnType, SourceReply } from "../api/types";
import { SETTLE_MS, useQuery } from "../api/useQuery";
import { Cell } from "../pivot/Cells";
import { selectionOf, weightOf } from "../state/panels";
import { analysed } from "../state/store";
import type { Panel } from "../state/view";
import { readable } from "../text/names";
import { cellUnit } from "../text/values";
import { Failure } from "../widgets/Notices";
import { ForFunction } from "./ForFunction";

type File = SourceReply["files"][number];

function FileLines({ file, type, whole, most }: { file: File; type: ColumnType; whole: number; most: number }) {
	const weighed = new Map(file.lines.map((line) => [line.line, line]));
	const numbers = new Set([...(file.text ?? []).map((_, at) => file.first_line + at), ...weighed.keys()]);
	return (
		<section>
			<h4>
				<span class="cut">{readable(file.file ?? "Code with no line information")}</span>
				{file.why_no_text && <small class="cut">{readable(file.why_no_text)}</small>}
			</h4>
			{[...numbers]
				.sort((a, b) => (a ?? 0) - (b ?? 0))
				.map((number) => {
					const line = weighed.get(number);
					const code = file.text?.[(number ?? 0) - file.first_line] ?? "";
					return (
						<div
							key={number}
							role="row"
							class={line?.total === most ? "row hottest" : "row"}
							style={{ "--heat": (line?.total ?? 0) / most }}
						>
							{line ? <Cell value={line.total} type={type} whole={whole} /> : <div class="cell" />}
							{line ? <Cell value={line.self} type={type} /> : <div class="cell" />}
							{line ? <Cell value={line.count} type="count" /> : <div class="cell" />}
							<div class="cell numeric nothing" role="rowheader">
								{number ?? "?"}
							</div>
							<code role="gridcell">{readable(code.replaceAll("\t", "    "))}</code>
						</div>
					);
				})}
		</section>
	);
}

function Listing({ panel, stack, name }: { panel: Panel; stack: string; name: string }) {
	const element = useRef<HTMLDivElement>(null);
	const request = { from: selectionOf(panel, analysed.value), stack, weight: weightOf(panel), function: name };
	const { reply, error, stale } = useQuery("source", request, { delayMs: SETTLE_MS });
	useLayoutEffect(() => element.current?.querySelector(".hottest")?.scrollIntoView({ block: "center" }), [reply]);
	if (error)
		return (
			<div class="grid-frame">
				<Failure message={error} />
			</div>
		);
	if (!reply) return null;
	const totals = reply.files.flatMap((file) => file.lines.map((line) => line.total));
	const whole = totals.reduce((sum, total) => sum + total, 0);
	const most = totals.reduce((a, b) => Math.max(a, b), 1);
	const unit = <small>{cellUnit(reply.type)}</small>;
	return (
		<div class="grid-frame">
			<div ref={element} class="grid source" role="grid" aria-label="Source lines" aria-busy={stale} tabIndex={0}>
				<div class="row headings" role="row">
					<div class="heading numeric" title="With the calls made from the line">
						Total {unit}
					</div>
					<div class="heading numeric" title="In the line's own code">
						Self {unit}
					</div>
					<div class="heading numeric">Count</div>
					<div class="heading numeric">Line</div>
				</div>
				{reply.files.map((file) => (
					<FileLines key={file.file} {...{ file, whole, most }} type={reply.type} />
				))}
			</div>
			{!reply.files.length && <p class="empty">This function is in no stack of this range.</p>}
		</div>
	);
}

export function SourceLines({ panel, stack }: { panel: Panel; stack: string }) {
	return (
		<ForFunction panel={panel} stack={stack} hint="Choose a function in the table or the flame graph to see its lines">
			{(name) => <Listing key={name} {...{ panel, stack, name }} />}
		</ForFunction>
	);
}
