// The axis of a scatter plot of places: a band for each disk, with offsets that are not evenly spaced.
import type { ColumnType, Places } from "../api/types";
import { formatValue } from "../text/values";
import type { Surface } from "./Canvas";
import { plateText } from "./shapes";

const LABEL_PX = 14;

export const placeLevel = ({ height, snap }: Pick<Surface, "height" | "snap">, { top }: Places, level: number) =>
	snap(height * (1 - level / top));

export function paintPlaceGrid(surface: Surface, places: Places) {
	const { context, palette, width, height, dot, snap } = surface;
	context.fillStyle = palette.grid;
	for (const level of places.ticks.level) context.fillRect(0, placeLevel(surface, places, level), width, dot);
	context.fillStyle = palette.faint;
	for (let band = 1; band < places.bands.length; band++)
		context.fillRect(0, snap((height * band) / places.bands.length), width, dot);
}

/** In one unit, with the digits that it takes to tell neighbours apart. */
function formatOffsets(offsets: number[]): string[] {
	const power = Math.min(4, Math.floor(Math.log2(Math.max(1, ...offsets)) / 10));
	const spell = (digits: number) =>
		offsets.map(
			(bytes) => `${(bytes / 1024 ** power).toFixed(digits)} ${["B", "KiB", "MiB", "GiB", "TiB"][power] ?? ""}`,
		);
	let digits = 0;
	while (digits < 3 * power && new Set(spell(digits)).size < new Set(offsets).size) digits++;
	return spell(digits);
}

export function paintPlaceLabels(surface: Surface, places: Places, type: ColumnType) {
	const { ticks, bands, top } = places;
	const bandPx = surface.height / bands.length;
	bands.forEach((band, index) => {
		const own = ticks.level.flatMap((level, at) =>
			Math.floor((level / top) * bands.length) === index ? [{ level, value: ticks.value[at] ?? 0 }] : [],
		);
		const values = own.map(({ value }) => value);
		const labels = type === "size" ? formatOffsets(values) : values.map((value) => formatValue(value, type));
		own.forEach(({ level }, at) => {
			const middle = Math.min(
				Math.max(placeLevel(surface, places, level), LABEL_PX / 2),
				surface.height - LABEL_PX / 2,
			);
			plateText(surface, labels[at] ?? "", 6, middle);
		});
		const name = formatValue(band, "text");
		const left = surface.width - 6 - surface.context.measureText(name).width;
		if (bandPx >= LABEL_PX) plateText(surface, name, left, surface.height - (index + 1) * bandPx + LABEL_PX / 2 + 2);
	});
}
