import type { RefObject } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";

/** The element's inner size in CSS pixels, which is 0 until it is laid out. */
export function useSize(ref: RefObject<HTMLElement>) {
	const [size, setSize] = useState({ width: 0, height: 0 });
	useLayoutEffect(() => {
		const element = ref.current;
		if (!element) return undefined;
		const measure = () => {
			const { clientWidth: width, clientHeight: height } = element;
			setSize((old) => (old.width === width && old.height === height ? old : { width, height }));
		};
		const observer = new ResizeObserver(measure);
		observer.observe(element);
		measure();
		return () => observer.disconnect();
	}, [ref]);
	return size;
}
