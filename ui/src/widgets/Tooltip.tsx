// The one tooltip, which follows the pointer over canvases.
import { signal } from "@preact/signals";
import { Floating, type Point } from "./Floating";

export interface TipLine {
	label: string;
	value: string;
	colour?: string;
	strong?: boolean;
}

export interface Tip {
	title: string;
	lines: TipLine[];
	hint?: string;
}

const shown = signal<(Tip & { at: Point }) | null>(null);

export function showTip(event: MouseEvent, tip: Tip | null) {
	shown.value = tip && { ...tip, at: { x: event.clientX, y: event.clientY } };
}

export function hideTip() {
	shown.value = null;
}

export function Tooltip() {
	const tip = shown.value;
	if (!tip) return null;
	return (
		<Floating at={tip.at} gap={14} class="tooltip" role="tooltip">
			<div class="tip-title">{tip.title}</div>
			{tip.lines.map((line) => (
				<div class={line.strong ? "tip-line strong" : "tip-line"}>
					{line.colour && <i class="swatch" style={{ color: line.colour }} />}
					<span class="cut">{line.label}</span>
					<b class="cut">{line.value}</b>
				</div>
			))}
			{tip.hint && <div class="tip-hint">{tip.hint}</div>}
		</Floating>
	);
}
