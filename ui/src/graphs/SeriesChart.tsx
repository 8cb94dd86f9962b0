import type { SeriesReply } from "../api/types";
import { paintLevelLabels, paintLevels } from "../draw/axis";
import { heightOf, paintSeries, peakOf, type SeriesKind } from "../draw/series";
import { bucketAt, bucketsIn, bucketStart, fade, type TimeSurface } from "../draw/shapes";
import { activePanel, chosen, selection, visible } from "../state/store";
import { trace } from "../state/trace";
import type { Chart, Panel } from "../state/view";
import { isAdditive } from "../text/terms";
import { formatCount, formatDuration, formatTime, formatValue } from "../text/values";
import type { Range } from "../time/range";
import { roundTop } from "../time/ticks";
import type { Tip } from "../widgets/Tooltip";
import { isHidden, Legend } from "./Legend";
import { Plot } from "./Plot";
import type { Spot } from "./pointer";
import { useChosenSeries } from "./spotlight";
import { bucketCount, useSeries, type NamedLayer } from "./useSeries";

const LEGEND_ROW_PX = 17;

const formatHeight = (reply: SeriesReply, height: number) =>
	reply.spread ? `${formatCount(Number((height * 100).toPrecision(3)))}%` : formatValue(height, reply.type);

/** Each layer's share of the range, to the nearest bucket, and so in whole percent. */
function sharesOf(reply: SeriesReply, layers: NamedLayer[], range: Range): string[] {
	const sums = layers.map(({ values }) =>
		values.slice(...bucketsIn(reply, range)).reduce<number>((sum, value) => sum + (value ?? 0), 0),
	);
	const total = sums.reduce((a, b) => a + b, 0);
	return sums.map((sum) => (!sum ? "" : sum < total / 200 ? "<1%" : `${Math.round((100 * sum) / total)}%`));
}

function tipOf(reply: SeriesReply, layers: NamedLayer[], spot: Spot): Tip {
	const bucket = bucketAt(reply, spot.time);
	const lines = layers.flatMap(({ name, colour, values }) => {
		const value = values[bucket];
		return value
			? [{ label: name, colour, value: formatHeight(reply, heightOf(reply, trace.whole, value, bucket)) }]
			: [];
	});
	const title = `${formatTime(bucketStart(reply, bucket), reply.step_ns)}, for ${formatDuration(reply.step_ns)}`;
	return { title, lines, hint: reply.spread && lines.length ? "100% is one CPU or thread all the time" : undefined };
}

interface Props {
	panel: Panel;
	chart: Chart;
	kind: SeriesKind;
	measure: string;
	width: number;
	height: number;
}

export function SeriesChart({ panel, chart, kind, measure, width, height }: Props) {
	const range = visible.value;
	const buckets = bucketCount(kind, width);
	const top = Math.max(3, Math.min(11, Math.floor(height / LEGEND_ROW_PX) - 1));
	const query = useSeries(panel, chart, { measure, range, buckets, top, urgency: "graph" });
	const { reply, layers } = query;
	const shown = layers.filter(({ path }) => !isHidden(panel, path));

	// In the graph of their own table, the chosen rows are drawn to scale.
	const ownRows = activePanel.value?.table === panel.table && kind !== "lines" && isAdditive(measure);
	const lit = useChosenSeries(ownRows ? measure : null, buckets);
	const litLayer = (colour: string) => ({ colour, values: lit?.series[0]?.values ?? [] });

	const peak = roundTop(reply ? peakOf(reply, shown, kind, range) : 0);
	const picture = { kind, whole: trace.whole, top: peak };
	const paint = (surface: TimeSurface) => {
		paintLevels(surface);
		if (reply) paintSeries(surface, { ...picture, reply, layers: shown });
		if (!lit) return;
		fade(surface, 0, surface.width);
		paintSeries(surface, { ...picture, reply: lit, layers: [litLayer(surface.palette.spot)] });
	};
	const paintOver = (surface: TimeSurface) => {
		if (!reply || !layers.length) return;
		const per = reply.spread || !isAdditive(measure) ? "" : ` per ${formatDuration(reply.step_ns)}`;
		const which = chart.measures.length > 1 ? ` · ${measure}` : "";
		paintLevelLabels(surface, (part) => formatHeight(reply, peak * part) + (part === 1 ? per + which : ""));
	};
	const tipAt = (spot: Spot) => {
		if (!reply) return null;
		const row = {
			...litLayer("var(--spot)"),
			path: null,
			name: chosen.value.length > 1 ? "Chosen rows" : (chosen.value[0]?.label ?? ""),
		};
		return tipOf(
			reply,
			lit?.step_ns === reply.step_ns && lit.from_ns === reply.from_ns ? [row, ...shown] : shown,
			spot,
		);
	};

	const shares = reply && isAdditive(measure) ? sharesOf(reply, layers, selection.value ?? range) : [];
	return (
		<div class="chart" style={{ height }}>
			<Legend panel={panel} entries={layers.map((layer, at) => ({ ...layer, figure: shares[at] }))} />
			<Plot
				label={panel.title}
				state={query}
				empty={reply !== null && !layers.length && "Nothing in this range"}
				ownHighlight={lit !== null}
				{...{ paint, paintOver, tipAt }}
			/>
		</div>
	);
}
