// The function that the callers and the source lines are about.
import type { ComponentChildren } from "preact";
import { SETTLE_MS, useQuery } from "../api/useQuery";
import { FrameName, isFrame } from "../pivot/Cells";
import { mainTerm, selectionOf } from "../state/panels";
import { analysed, reshapePanel } from "../state/store";
import type { Panel } from "../state/view";
import { readable, splitFrame } from "../text/names";
import { formatShare } from "../text/values";
import { Icon } from "../widgets/Icon";
import { openMenu } from "../widgets/Menu";
import { Failure } from "../widgets/Notices";

const MOST_OFFERED = 24;

interface Props {
	panel: Panel;
	stack: string;
	hint: string;
	/** `whole` is the weight of all the events, with or without the function. */
	children: (name: string, whole: number) => ComponentChildren;
}

/** Shows the function that the user last chose, or else the one with the most weight of its own. */
export function ForFunction({ panel, stack, hint, children }: Props) {
	const group = [{ column: stack, shape: "inverted" as const }];
	const pivot = { from: selectionOf(panel, analysed.value), group, show: [mainTerm(panel)] };
	const { reply, error, stale } = useQuery(
		"children",
		{ pivot, path: [], offset: 0, limit: MOST_OFFERED },
		{ delayMs: SETTLE_MS },
	);
	const heaviest = reply?.rows.filter(isFrame) ?? [];
	const name = panel.function ?? heaviest[0]?.label;
	const whole = Number(reply?.total[0] ?? 0);
	const items = () => [
		"Most weight of their own",
		...heaviest.map(({ label, values }) => ({
			label: readable(splitFrame(label).name),
			note: formatShare(Number(values[0]), whole),
			checked: label === name,
			run: () => reshapePanel(panel.id, { function: label }),
		})),
	];
	if (error) return <Failure message={error} />;
	if (name === undefined)
		return stale ? <p class="empty late">Reading…</p> : <p class="empty">No stacks in this range.</p>;
	return (
		<>
			<div class="toolbar subject">
				<button class="tool" aria-label="Function" onClick={(event) => openMenu(event, items)}>
					<FrameName label={name} />
					<Icon name="down" />
				</button>
				<span class="note cut">{hint}</span>
			</div>
			{children(name, whole)}
		</>
	);
}
