// Line icons on a 16 by 16 grid.

const paths = {
	add: "M8 3.5v9M3.5 8h9",
	close: "M4.5 4.5l7 7M11.5 4.5l-7 7",
	down: "M4.5 6.5L8 10l3.5-3.5",
	up: "M4.5 10L8 6.5l3.5 3.5",
	right: "M6.5 4.5L10 8l-3.5 3.5",
	check: "M3.5 8.5l3 3 6-7",
	search: "M7 11.5a4.5 4.5 0 100-9 4.5 4.5 0 000 9zM10.5 10.5l3 3",
	zoomIn: "M7 11.5a4.5 4.5 0 100-9 4.5 4.5 0 000 9zM10.5 10.5l3 3M5 7h4M7 5v4",
	zoomOut: "M7 11.5a4.5 4.5 0 100-9 4.5 4.5 0 000 9zM10.5 10.5l3 3M5 7h4",
	whole: "M2 3.5v9M14 3.5v9M4.5 8h7M6.5 6l-2 2 2 2M9.5 6l2 2-2 2",
	undo: "M5.5 3.5l-3 3 3 3M2.5 6.5h7a3.2 3.2 0 010 6.4H7",
	redo: "M10.5 3.5l3 3-3 3M13.5 6.5h-7a3.2 3.2 0 000 6.4H9",
	more: "M3.5 8h.01M8 8h.01M12.5 8h.01",
	sidebar: "M2 3h12v10H2zM6 3v10",
	columns: "M2 3h12v10H2zM6 3v10M10 3v10",
	filter: "M2.5 3.5h11L9.5 8.5v4l-3-1.5v-2.5z",
	flame: "M8 2c.5 2.5 4 4 4 7.8a4 4 0 01-8 0c0-1.5.8-2.5 1.7-3.3.2 1 .7 1.5 1.2 1.7C6.6 6 7 3.5 8 2z",
	invert: "M5 13V3M2.5 5.5L5 3l2.5 2.5M11 3v10M8.5 10.5L11 13l2.5-2.5",
	info: "M8 14A6 6 0 108 2a6 6 0 000 12zM8 7.5V11M8 5.2h.01",
	warn: "M8 2.5l6 10.5H2zM8 6.5v3M8 11.3h.01",
	theme: "M8 14A6 6 0 108 2a6 6 0 000 12zM8 2v12M8 5h5M8 8h6M8 11h5",
	save: "M8 2.5v7.5M5 7l3 3 3-3M3 11v2.5h10V11",
	run: "M5 3.5l7.5 4.5L5 12.5z",
	record: "M8 13.5a5.5 5.5 0 100-11 5.5 5.5 0 000 11zM8 9.8a1.8 1.8 0 100-3.6 1.8 1.8 0 000 3.6z",
	stop: "M4 4h8v8H4z",
	copy: "M5.5 5.5h8v8h-8zM10.5 3.5v-1h-8v8h1",
	note: "M3.5 2.5h9v11h-9zM6 5.5h4M6 8h4M6 10.5h2",
	pen: "M3 13l.7-3L11 2.7 13.3 5 6 12.3zM9.5 4.2l2.3 2.3",
	bin: "M3 4.5h10M6.5 4.5v-2h3v2M4.3 4.5l.6 9h6.2l.6-9",
	lock: "M3.5 7h9v6.5h-9zM5.5 7V5a2.5 2.5 0 015 0v2",
	expand: "M9.5 2.5h4v4M13.5 2.5L9.5 6.5M6.5 13.5h-4v-4M2.5 13.5l4-4",
	shrink: "M13.5 6.5h-4v-4M13.5 2.5L9.5 6.5M2.5 9.5h4v4M2.5 13.5l4-4",
};

export type IconName = keyof typeof paths;

export function Icon({ name }: { name: IconName }) {
	return (
		<svg class={`icon icon-${name}`} viewBox="0 0 16 16" aria-hidden="true">
			<path d={paths[name]} />
		</svg>
	);
}
