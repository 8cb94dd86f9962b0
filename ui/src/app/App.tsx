import { computed } from "@preact/signals";
import { useLayoutEffect, useRef } from "preact/hooks";
import { Palette } from "../commands/Palette";
import { onGlobalKey, useCommands } from "../commands/registry";
import { Detail } from "../detail/Detail";
import { Timeline } from "../graphs/Timeline";
import { InformationKeeper } from "../state/information";
import { changePanel, changeView, informationShown, panels, tableMaximised, view } from "../state/store";
import { trace } from "../state/trace";
import { PANEL_PX } from "../state/view";
import { clamp } from "../time/range";
import { Menu } from "../widgets/Menu";
import { Notices } from "../widgets/Notices";
import { Splitter } from "../widgets/Splitter";
import { Tooltip } from "../widgets/Tooltip";
import { appCommands } from "./appCommands";
import { Explorer } from "./Explorer";
import { Findings } from "./Findings";
import { Highlights } from "./Highlights";
import { InformationPage } from "./Information";
import { RegionsDialog } from "./RegionsDialog";
import { StatusBar } from "./StatusBar";
import { TopBar } from "./TopBar";

const split = computed(() => view.value.split);
const explorerShown = computed(() => view.value.explorer);

function Workspace() {
	const area = useRef<HTMLElement>(null);
	const timeline = useRef<HTMLDivElement>(null);
	const graphsShown = !tableMaximised.value && !trace.timeless;
	const beginResize = () => {
		const [before, room] = [timeline.current?.offsetHeight ?? 0, area.current?.offsetHeight ?? 1];
		const hidden = (timeline.current?.scrollHeight ?? 0) - before;
		const last = panels.peek().at(-1);
		return (by: number) => {
			changeView({ split: clamp((before + by) / room, 0.08, 0.9) });
			// Once all the graphs show, the last one takes the extra room.
			if (last) changePanel(last.id, { height: Math.min(last.height + Math.max(0, by - hidden), PANEL_PX.most) });
		};
	};
	return (
		<div class="workspace">
			{explorerShown.value && (
				<aside class="sidebar" aria-label="Explorer">
					{!trace.timeless && <Findings />}
					{!trace.timeless && <Highlights />}
					<Explorer />
				</aside>
			)}
			<main ref={area}>
				<div ref={timeline} class="timeline" hidden={!graphsShown} style={{ maxHeight: `${split.value * 100}%` }}>
					<Timeline />
				</div>
				{graphsShown && <Splitter label="Height of the graphs" begin={beginResize} />}
				<section class="detail" aria-label="Table">
					<Detail />
				</section>
			</main>
		</div>
	);
}

function Page() {
	return informationShown.value ? <InformationPage /> : <Workspace />;
}

export function App() {
	useCommands(appCommands);
	useLayoutEffect(() => {
		addEventListener("keydown", onGlobalKey);
		return () => removeEventListener("keydown", onGlobalKey);
	}, []);
	return (
		<>
			<TopBar />
			<Page />
			<StatusBar />
			<InformationKeeper />
			<Menu />
			<Tooltip />
			<Palette />
			<RegionsDialog />
			<Notices />
		</>
	);
}
