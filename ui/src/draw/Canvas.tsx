import { signal } from "@preact/signals";
import type { HTMLAttributes } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { useSize } from "../widgets/useSize";
import { palette, type Palette } from "./palette";

/** What a painter draws on. Lengths are in CSS pixels. */
export interface Surface {
	context: CanvasRenderingContext2D;
	width: number;
	height: number;
	palette: Palette;
	/** The size of one pixel of the screen. */
	dot: number;
	/** The nearest edge between two of those, where a shape's side is sharp. */
	snap: (position: number) => number;
}

const density = signal(devicePixelRatio);

(function watchDensity() {
	density.value = devicePixelRatio;
	matchMedia(`(resolution: ${devicePixelRatio}dppx)`).addEventListener("change", watchDensity, { once: true });
})();

/** A canvas that fills its parent at the screen's own resolution, and is painted at every render. */
export function Canvas({ paint, ...rest }: { paint: (surface: Surface) => void } & HTMLAttributes<HTMLCanvasElement>) {
	const ref = useRef<HTMLCanvasElement>(null);
	const { width, height } = useSize(ref);
	const scale = density.value;
	const colours = palette.value;
	useLayoutEffect(() => {
		const canvas = ref.current;
		const context = canvas?.getContext("2d");
		if (!canvas || !context || !width || !height) return;
		const [across, down] = [Math.round(width * scale), Math.round(height * scale)];
		if (canvas.width !== across || canvas.height !== down) Object.assign(canvas, { width: across, height: down });
		context.reset();
		context.scale(scale, scale);
		context.font = colours.font;
		context.textBaseline = "middle";
		const snap = (position: number) => Math.round(position * scale) / scale;
		paint({ context, width, height, palette: colours, dot: 1 / scale, snap });
	});
	return <canvas {...rest} ref={ref} />;
}
