import type { SeriesReply } from "../api/types";
import { paintLevelLabels, paintLevels } from "../draw/axis";
import { extentOf, heightOf, paintSeries, type SeriesKind } from "../draw/series";
import { bucketAt, bucketsIn, bucketStart, fade, type TimeSurface } from "../draw/shapes";
import { activePanel, chosen, selection, visible } from "../state/store";
import { trace } from "../state/trace";
import type { Chart, Panel } from "../state/view";
import { isAdditive } from "../text/terms";
import { formatReading } from "../text/units";
import { formatCount, formatDuration, formatTime, formatValue } from "../text/values";
import type { Range } from "../time/range";
import { roundTop } from "../time/ticks";
import type { Tip } from "../widgets/Tooltip";
import { isLevel } from "./charts";
import { isHidden, Legend } from "./Legend";
import { Plot } from "./Plot";
import type { Spot } from "./pointer";
import { useChosenSeries } from "./spotlight";
import { bucketCount, useSeries, type NamedLayer } from "./useSeries";

const LEGEND_ROW_PX = 17;

function formatHeight(reply: SeriesReply, height: number, unit: string | null): string {
	if (reply.spread) return `${formatCount(Number((height * 100).toPrecision(3)))}%`;
	return unit ? formatReading(height, unit) : formatValue(height, reply.type);
}

/** The unit that all the named layers have. */
function sharedUnit(layers: NamedLayer[]): string | null {
	const units = new Set(layers.filter(({ path }) => path).map(({ unit }) => unit));
	return units.size === 1 ? ([...units][0] ?? null) : null;
}

/** The top of the axis. Sizes are round in the unit that they are shown in. */
function topOf(peak: number, inBytes: boolean): number {
	const power = inBytes && peak >= 1 ? 1024 ** Math.floor(Math.log2(peak) / 10) : 1;
	const top = roundTop(peak / power);
	return (inBytes && top >= 1000 ? 1024 : top) * power;
}

/** Each level's mean over the part of the range in which it is there, to the nearest bucket. */
function meansOf(reply: SeriesReply, layers: NamedLayer[], range: Range, unit: string | null): string[] {
	return layers.map((layer) => {
		const known = layer.values.slice(...bucketsIn(reply, range)).filter((value) => value !== null);
		const sum = known.reduce((a, b) => a + b, 0);
		return known.length ? formatHeight(reply, sum / known.length / reply.scale, layer.unit ?? unit) : "";
	});
}

/** Each layer's share of the range, to the nearest bucket, and so in whole percent. */
function sharesOf(reply: SeriesReply, layers: NamedLayer[], range: Range): string[] {
	const sums = layers.map(({ values }) =>
		values.slice(...bucketsIn(reply, range)).reduce<number>((sum, value) => sum + (value ?? 0), 0),
	);
	const total = sums.reduce((a, b) => a + b, 0);
	return sums.map((sum) => (!sum ? "" : sum < total / 200 ? "<1%" : `${Math.round((100 * sum) / total)}%`));
}

function tipOf(reply: SeriesReply, layers: NamedLayer[], spot: Spot): Tip {
	const shared = sharedUnit(layers);
	const bucket = bucketAt(reply, spot.time);
	const lines = layers.flatMap(({ name, colour, values, unit }) => {
		const value = values[bucket];
		return value || (value === 0 && reply.type === "real")
			? [
					{
						label: name,
						colour,
						value: formatHeight(reply, heightOf(reply, trace.whole, value, bucket), unit ?? shared),
					},
				]
			: [];
	});
	const title = `${formatTime(bucketStart(reply, bucket), reply.step_ns)}, for ${formatDuration(reply.step_ns)}`;
	const isShare = reply.spread || shared === "ns/s";
	return { title, lines, hint: isShare && lines.length ? "100% is one CPU or thread all the time" : undefined };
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
	const query = useSeries(panel, chart, { measure, range, buckets, top, apart: kind === "lines", urgency: "graph" });
	const { reply, layers } = query;
	const shown = layers.filter(({ path }) => !isHidden(panel, path));

	// In the graph of their own table, the chosen rows are drawn to scale.
	const ownRows =
		activePanel.value?.table === panel.table && kind !== "lines" && (isAdditive(measure) || isLevel(measure));
	const lit = useChosenSeries(ownRows ? measure : null, buckets);
	const litLayer = (colour: string) => ({ colour, values: lit?.series[0]?.values ?? [] });

	const unit = sharedUnit(shown);
	const inBytes = reply?.type === "size" || unit === "bytes" || unit === "bytes/s";
	const extent = reply ? extentOf(reply, shown, kind, range) : { top: 0, signed: false };
	const axis = { ...extent, top: topOf(extent.top, inBytes) };
	const picture = { kind, whole: trace.whole, axis };
	const paint = (surface: TimeSurface) => {
		paintLevels(surface, axis.signed);
		if (reply) paintSeries(surface, { ...picture, reply, layers: shown });
		if (!lit) return;
		fade(surface, 0, surface.width);
		paintSeries(surface, { ...picture, reply: lit, layers: [litLayer(surface.palette.spot)] });
	};
	const paintOver = (surface: TimeSurface) => {
		if (!reply || !layers.length) return;
		const per = reply.spread || !isAdditive(measure) ? "" : ` per ${formatDuration(reply.step_ns)}`;
		const which = chart.measures.length > 1 ? ` · ${measure}` : "";
		paintLevelLabels(
			surface,
			axis,
			(value) => formatHeight(reply, value, unit) + (value === axis.top ? per + which : ""),
		);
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

	const figuresOf = isLevel(measure) ? meansOf : isAdditive(measure) ? sharesOf : null;
	const figures = reply && figuresOf ? figuresOf(reply, layers, selection.value ?? range, unit) : [];
	return (
		<div class="chart" style={{ height }}>
			<Legend panel={panel} entries={layers.map((layer, at) => ({ ...layer, figure: figures[at] }))} />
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
