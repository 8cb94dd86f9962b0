import { wire, type Urgency } from "../api/client";
import type { RowPath, SeriesReply } from "../api/types";
import { useQuery } from "../api/useQuery";
import { coloursOf, palette } from "../draw/palette";
import type { Layer, SeriesKind } from "../draw/series";
import { chartSource } from "../state/panels";
import type { Chart, Panel } from "../state/view";
import { formatKeys } from "../text/values";
import type { Range } from "../time/range";

export interface NamedLayer extends Layer {
	path: RowPath | null;
	name: string;
	unit?: string | null;
}

const BUCKET_PX = { lines: 3, areas: 2.5, bars: 9 };

export const bucketCount = (kind: SeriesKind, width: number) => Math.min(8192, Math.ceil(width / BUCKET_PX[kind]));

function layersOf(reply: SeriesReply, chart: Chart): NamedLayer[] {
	const names = reply.series.map(({ keys }) => formatKeys(keys, chart.group));
	const colours = coloursOf(names);
	const layers = reply.series.map(({ path, values, unit }, at) => ({
		path,
		unit,
		values,
		name: names[at] ?? "",
		colour: colours[at] ?? "",
	}));
	const { other } = reply;
	return other?.some(Boolean)
		? [...layers, { path: null, name: "Others", colour: palette.value.other, values: other }]
		: layers;
}

interface Options {
	measure: string;
	range: Range;
	buckets: number;
	top: number;
	apart: boolean;
	urgency: Urgency;
}

/** A chart's series over a range, named and coloured. */
export function useSeries(panel: Panel, chart: Chart, { measure, range, buckets, top, apart, urgency }: Options) {
	const subject = { source: chartSource(panel), group: chart.group, measure };
	const hidden = panel.hidden.filter((path) => path.length);
	const request = buckets ? { ...subject, range: wire(range), buckets, top, apart, hidden } : null;
	const query = useQuery("series", request, { subject, urgency });
	return { ...query, layers: query.reply ? layersOf(query.reply, chart) : [] };
}
