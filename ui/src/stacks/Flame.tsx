import { useLayoutEffect, useMemo, useRef } from "preact/hooks";
import type { ColumnType } from "../api/types";
import { SETTLE_MS, useQuery } from "../api/useQuery";
import { commandItem, useCommands } from "../commands/registry";
import { search } from "../detail/search";
import { BOX_PX } from "../draw/flame";
import { groupOf, narrowed, selectionOf, weightOf } from "../state/panels";
import { analysed, changePanel, checkpoint, choose, chosen } from "../state/store";
import { tableOf, trace } from "../state/trace";
import type { Panel } from "../state/view";
import { contains, pasteable, readable, splitFrame } from "../text/names";
import { columnType } from "../text/terms";
import { copyText } from "../text/transfer";
import { formatShare, formatValue } from "../text/values";
import { clamp } from "../time/range";
import { openMenu } from "../widgets/Menu";
import { Failure } from "../widgets/Notices";
import type { Tip } from "../widgets/Tooltip";
import { boxOfPath, hottestBelow, pathOfBox, placeBoxes, type Box } from "./boxes";
import { FlameCanvas } from "./FlameCanvas";

const nameOf = (box: Box) => readable(box.kind === "group" ? box.label : splitFrame(box.label).name);

function tipOf(box: Box, type: ColumnType, whole: number): Tip {
	const amount = (weight: number) => `${formatValue(weight, type)} · ${formatShare(weight, whole)}`;
	const module = box.kind === "group" ? "" : readable(splitFrame(box.label).module);
	const lines = [
		{ label: "Total", value: amount(box.total) },
		{ label: "Self", value: amount(box.self) },
	];
	if (module) lines.push({ label: "Module", value: module });
	return {
		title: nameOf(box),
		lines,
		hint: trace.timeless ? "Double-click to zoom" : "Click to highlight its times; double-click to zoom",
	};
}

function neighbour(box: Box, key: string): Box | null | undefined {
	const siblings = box.parent?.children ?? [];
	const at = siblings.indexOf(box);
	return { ArrowUp: box.parent, ArrowDown: box.children[0], ArrowLeft: siblings[at - 1], ArrowRight: siblings[at + 1] }[
		key
	];
}

/** Zooming asks again with a filter, which brings the boxes that were too small before. */
function useFlame(panel: Panel, stack: string) {
	const [first] = panel.group;
	const group = first && columnType(tableOf(panel).columns, first) !== "stack" ? first : undefined;
	const from = selectionOf(panel, analysed.value);
	const request = { from, stack: groupOf(panel, stack), weight: weightOf(panel), group };
	const text = search.text.value;
	const all = useQuery("flame", { ...request, search: text || undefined }, { delayMs: SETTLE_MS });
	const zoom = panel.flameZoom.length ? { ...request, from: narrowed(from, { keep: [panel.flameZoom] }) } : null;
	const zoomed = useQuery("flame", zoom);
	const reply = zoomed.reply?.boxes.total[0] ? zoomed.reply : all.reply;
	const whole = all.reply?.boxes.total[0] ?? 0;
	useLayoutEffect(() => {
		if (all.reply && !all.stale) search.result.value = text ? formatShare(all.reply.matched, whole) : "";
	}, [all.reply, all.stale]);
	return {
		boxes: useMemo(() => (reply ? placeBoxes(reply) : []), [reply]),
		type: reply?.type ?? "count",
		whole,
		zoomDepth: reply === zoomed.reply ? panel.flameZoom.length : 0,
		error: all.error ?? zoomed.error,
		stale: all.stale || zoomed.stale,
	};
}

export function Flame({ panel, stack }: { panel: Panel; stack: string }) {
	const { boxes, type, whole, zoomDepth, error, stale } = useFlame(panel, stack);
	const scroller = useRef<HTMLDivElement>(null);
	const [root] = boxes;
	const current = chosen.value[0] && boxOfPath(root, chosen.value[0].path);
	const text = search.text.value;

	const pick = (box: Box | undefined) => {
		choose(box?.parent ? [{ path: pathOfBox(box), label: nameOf(box) }] : []);
		if (box && box.kind !== "group") changePanel(panel.id, { function: box.label });
		const top = (box?.depth ?? 0) * BOX_PX;
		const element = scroller.current;
		if (box) element?.scrollTo({ top: clamp(element.scrollTop, top + BOX_PX - element.clientHeight, top) });
	};
	const zoomTo = (box: Box | undefined) => {
		checkpoint();
		changePanel(panel.id, { flameZoom: box ? pathOfBox(box) : [] });
	};
	const onKeyDown = (event: KeyboardEvent) => {
		if (event.key === "Enter") zoomTo(current);
		else if (event.key === "Backspace") zoomTo(undefined);
		else if (event.key.startsWith("Arrow"))
			pick(current ? (neighbour(current, event.key) ?? current) : root?.children[0]);
		else return;
		event.preventDefault();
	};
	const onMenu = (box: Box | undefined, event: MouseEvent) => {
		pick(box);
		openMenu(event, () => [
			{ label: "Zoom to it", keys: "Enter", disabled: !box, run: () => zoomTo(box) },
			{ label: "Zoom out", keys: "Backspace", disabled: !zoomDepth, run: () => zoomTo(undefined) },
			"",
			...(["filterTo", "filterOut", "hottest", "callers", "source", "invert", "copy"] as const).map(commandItem),
		]);
	};

	const steps = search.steps.value;
	useLayoutEffect(() => {
		const found = boxes.filter((box) => box.parent && contains(box.label, text)).sort((a, b) => b.total - a.total);
		if (steps && text) pick(found.at((steps > 0 ? steps - 1 : steps) % found.length));
	}, [steps]);
	useCommands(() => ({
		hottest: { run: () => root && pick(hottestBelow(current ?? root)) },
		copy: { enabled: Boolean(current), run: () => copyText(pasteable(current?.label ?? ""), "its name") },
	}));

	return (
		<FlameCanvas
			attributes={{ role: "application", "aria-label": "Flame graph", "aria-busy": stale, onKeyDown }}
			search={text}
			chosen={current}
			tipOf={(box) => tipOf(box, type, whole)}
			onZoom={zoomTo}
			onPick={pick}
			{...{ scroller, boxes, whole, zoomDepth, onMenu }}
		>
			{error ? (
				<Failure message={error} />
			) : (
				!whole && <p class={stale ? "empty late" : "empty"}>{stale ? "Reading…" : "No stacks in this range."}</p>
			)}
		</FlameCanvas>
	);
}
