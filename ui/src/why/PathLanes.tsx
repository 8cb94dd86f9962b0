// The critical path as a graph of its own, above the others: a lane for each name of a thread on it.
import { useLayoutEffect } from "preact/hooks";
import { wire } from "../api/client";
import { useQuery } from "../api/useQuery";
import type { Piece, Question, WhyReply } from "../api/why";
import { useCommands } from "../commands/registry";
import { Plot } from "../graphs/Plot";
import type { Spot } from "../graphs/pointer";
import { visible } from "../state/store";
import { LANE_PX } from "../state/view";
import { readable } from "../text/names";
import { formatDuration, formatShare } from "../text/values";
import type { Tip } from "../widgets/Tooltip";
import { answer, askAboutSelection, chosenCause, course, noteLane, question } from "./asking";
import { paintPath, paintWaiting } from "./paint";

const MOST_LANES = 7;

export const elapsedOf = ({ range }: WhyReply) => range.to_ns - range.from_ns;

/** The thread that was asked about comes first, and the last lane takes all that have none. */
function chooseLanes(reply: WhyReply) {
	const byName = new Map<string, { name: string; keys: number[]; time: number }>();
	reply.threads.forEach(({ key, name, duration_ns: time }, at) => {
		const id = at ? name : "";
		const lane = byName.get(id) ?? { name, keys: [], time: 0 };
		byName.set(id, { name, keys: [...lane.keys, key], time: lane.time + time });
	});
	const all = [...byName.values()];
	const lanes = [...all.slice(0, 1), ...all.slice(1).sort((a, b) => b.time - a.time)].slice(0, MOST_LANES);
	const rest = elapsedOf(reply) - lanes.reduce((sum, { time }) => sum + time, 0);
	return rest ? [...lanes, { name: "Others", keys: [], time: rest }] : lanes;
}

function Lanes({ reply, pieces }: { reply: WhyReply; pieces: Piece[] }) {
	const lanes = chooseLanes(reply);
	const indexes = new Map(lanes.flatMap(({ keys }, index) => keys.map((key) => [key, index])));
	const topOf = (thread: number) => (indexes.get(thread) ?? lanes.length - 1) * LANE_PX;
	const labelOf = ({ kind, cause }: Piece) => [kind, reply.causes[cause]?.place].filter(Boolean).join(" in ");
	const threadOf = (wanted: number | undefined) => reply.threads.find(({ key }) => key === wanted);
	const pieceAt = ({ time }: Spot) => pieces.find((piece) => time >= piece.from_ns && time < piece.to_ns);
	const tipAt = (spot: Spot): Tip | null => {
		const piece = pieceAt(spot);
		const thread = threadOf(piece?.thread);
		if (!piece) return null;
		const lines = [{ label: "Length", value: formatDuration(piece.to_ns - piece.from_ns) }];
		if (thread) lines.unshift({ label: "Thread", value: `${readable(thread.name)} ${thread.tid}` });
		return { title: readable(labelOf(piece)), lines, hint: "Click for its cause" };
	};
	const chosen = chosenCause.value;
	return (
		<div class="chart" style={{ height: lanes.length * LANE_PX }}>
			<div class="gutter path-names">
				{lanes.map(({ name, keys, time }) => (
					<div>
						<span class="cut">
							{readable(name)} <small>{keys.length === 1 && threadOf(keys[0])?.tid}</small>
						</span>
						<small>{formatShare(time, elapsedOf(reply))}</small>
					</div>
				))}
			</div>
			<Plot
				label="Critical path"
				paint={(surface) => {
					paintWaiting(surface, reply.range);
					paintPath(surface, { pieces, topOf, labelOf, chosen });
				}}
				tipAt={tipAt}
				onClick={(spot) => (chosenCause.value = pieceAt(spot)?.cause ?? null)}
			/>
		</div>
	);
}

function Path({ asked, width }: { asked: Question; width: number }) {
	const options = { subject: asked, urgency: "graph" } as const;
	const { reply, error } = useQuery("why", { question: asked }, options);
	const request = { question: asked, range: wire(visible.value), buckets: Math.min(8192, Math.ceil(2 * width)) };
	const pieces = useQuery("why_course", reply && width ? request : null, options).reply;
	useLayoutEffect(() => {
		answer.value = { reply, error };
		course.value = pieces ?? [];
		return () => (course.value = []);
	}, [reply, error, pieces]);
	if (!reply) return null;
	return (
		<section class="panel" aria-label="Critical path">
			<header>
				<span class="panel-title path-title">Critical path</span>
			</header>
			<Lanes reply={reply} pieces={pieces ?? []} />
		</section>
	);
}

/** Before a lane hears of the press. */
function forgetLane({ target, button }: PointerEvent) {
	if (button === 0 && target instanceof HTMLCanvasElement && target.closest(".timeline")) noteLane([]);
}

export function PathLanes({ width }: { width: number }) {
	useCommands(() => ({ why: { run: askAboutSelection } }));
	useLayoutEffect(() => {
		addEventListener("pointerdown", forgetLane, true);
		return () => removeEventListener("pointerdown", forgetLane, true);
	}, []);
	return question.value ? <Path asked={question.value} width={width} /> : null;
}
