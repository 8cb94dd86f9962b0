import type { Graph, Table } from "../api/types";
import { graphTitle, newPanel } from "../state/panels";
import { activatePanel, addPanel, changePanel, informationShown, panels, tableMaximised } from "../state/store";
import type { Panel } from "../state/view";
import { notifyFailure } from "../widgets/Notices";

export const isPanelOf = (panel: Panel, table: Table, graph: Graph | undefined) =>
	panel.table === table.name && panel.title === graphTitle(table, graph);

/** Goes to a declared graph in this tab, and adds it if it is not there. */
export function showGraph(table: Table, graph: Graph | undefined) {
	informationShown.value = tableMaximised.value = false;
	const existing = panels.peek().find((panel) => isPanelOf(panel, table, graph));
	try {
		if (existing) {
			changePanel(existing.id, { folded: false });
			activatePanel(existing.id);
		} else addPanel(newPanel(table, graph));
	} catch (error) {
		notifyFailure(error);
	}
}
