// The lower half of the page: the active graph's table, in one of its forms.
import { useState } from "preact/hooks";
import { useCommands } from "../commands/registry";
import { Compare } from "../compare/Compare";
import { DraggedHeading, invert, Shelf } from "../pivot/Headings";
import { PivotTable } from "../pivot/PivotTable";
import { filterCommands } from "../pivot/rowActions";
import { Callers } from "../stacks/Callers";
import { Flame } from "../stacks/Flame";
import { SourceLines } from "../stacks/SourceLines";
import { stackOf } from "../state/panels";
import { activePanel, analysed, changeTab, mode, reshapePanel, tabId } from "../state/store";
import type { Panel } from "../state/view";
import { question } from "../why/asking";
import { WhyPane } from "../why/WhyPane";
import { copyCommand, saveCsv } from "./exports";
import { Inspector } from "./Inspector";
import { SqlPanel } from "./SqlPanel";
import { Filters, ModeTabs, Toolbar } from "./Toolbar";

function Body({ panel }: { panel: Panel }) {
	const stack = stackOf(panel);
	if (mode.value === "compare") return <Compare panel={panel} />;
	if (!stack || mode.value === "table") return <PivotTable panel={panel} />;
	if (mode.value === "flame") return <Flame panel={panel} stack={stack} />;
	return mode.value === "callers" ? (
		<Callers panel={panel} stack={stack} />
	) : (
		<SourceLines panel={panel} stack={stack} />
	);
}

function PanelDetail({ panel }: { panel: Panel }) {
	const [shelfShown, setShelfShown] = useState(false);
	const stack = stackOf(panel);
	const showShelf = () => {
		setShelfShown(!shelfShown || mode.value !== "table");
		changeTab({ mode: "table" });
	};
	useCommands(() => ({
		...filterCommands(panel),
		columns: { run: showShelf },
		invert: { enabled: stack !== undefined, run: () => invert(panel, stack ?? "") },
		clearFilters: {
			enabled: panel.filters.length > 0 || panel.where !== "",
			run: () => reshapePanel(panel.id, { filters: [], where: "" }),
		},
		...(mode.value !== "compare" && {
			saveCsv: { run: () => saveCsv(panel, analysed.value) },
			copyCommand: { run: () => copyCommand(panel, analysed.value) },
		}),
	}));
	return (
		<>
			<Toolbar panel={panel} shelfShown={shelfShown} />
			<Filters panel={panel} />
			{shelfShown && mode.value === "table" && <Shelf panel={panel} />}
			<div class="detail-body">
				<div class="detail-main">
					<Body panel={panel} />
				</div>
				<Inspector />
			</div>
			<DraggedHeading />
		</>
	);
}

export function Detail() {
	const panel = activePanel.value;
	if (question.value) return <WhyPane />;
	if (mode.value === "sql") return <SqlPanel key={tabId.value} />;
	if (panel) return <PanelDetail key={`${tabId.value} ${panel.id}`} panel={panel} />;
	return (
		<div class="toolbar">
			<ModeTabs panel={panel} />
		</div>
	);
}
