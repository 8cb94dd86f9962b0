import type { RowPath } from "../api/types";
import { samePath } from "../pivot/tree";
import { addFilter, changePanel } from "../state/store";
import type { Panel } from "../state/view";
import { openMenu } from "../widgets/Menu";

export interface LegendEntry {
	/** Null for the series that holds all the rest. */
	path: RowPath | null;
	name: string;
	colour: string;
	figure?: string;
}

export const isHidden = (panel: Panel, path: RowPath | null) =>
	panel.hidden.some((other) => samePath(other, path ?? []));

export const filterItems = (panel: Panel, path: RowPath, label: string) => [
	{ label: `Filter to ${label}`, run: () => addFilter(panel, { label, filter: { keep: [path] } }) },
	{ label: `Filter out ${label}`, run: () => addFilter(panel, { label, filter: { drop: [path] } }) },
];

/** The rest is hidden under the empty path. */
export function Legend({ panel, entries }: { panel: Panel; entries: LegendEntry[] }) {
	const hide = (hidden: RowPath[]) => changePanel(panel.id, { hidden });
	const toggle = ({ path }: LegendEntry) =>
		hide(
			isHidden(panel, path)
				? panel.hidden.filter((other) => !samePath(other, path ?? []))
				: [...panel.hidden, path ?? []],
		);
	const showOnly = (entry: LegendEntry) =>
		hide(entries.filter((other) => other !== entry).map(({ path }) => path ?? []));
	const menu = (entry: LegendEntry) => [
		{ label: "Show only this", run: () => showOnly(entry) },
		{ label: "Show all", run: () => hide([]), disabled: !panel.hidden.length },
		...(entry.path?.length ? ["", ...filterItems(panel, entry.path, entry.name)] : []),
	];
	return (
		<div class="gutter legend" role="group" aria-label="Legend">
			{entries.map((entry) => (
				<button
					key={entry.path?.join() ?? ""}
					aria-pressed={!isHidden(panel, entry.path)}
					title={`${entry.name}\nClick to hide or show it; Alt + click to show only it`}
					onClick={(event) => (event.altKey ? showOnly(entry) : toggle(entry))}
					onContextMenu={(event) => openMenu(event, () => menu(entry))}
				>
					<i class="swatch" style={{ color: entry.colour }} />
					<span class="cut">{entry.name}</span>
					<span class="figure">{entry.figure}</span>
				</button>
			))}
		</div>
	);
}
