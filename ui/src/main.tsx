import { render } from "preact";
import { call } from "./api/client";
import type { Status } from "./api/types";
import { App } from "./app/App";
import { Loading } from "./app/Loading";
import { palette } from "./draw/palette";
import { prepareGraphs } from "./graphs/prepare";
import { showRecorder } from "./recorder/Recorder";
import { followRegions } from "./state/regions";
import { restoreView } from "./state/saving";
import { panels } from "./state/store";
import { baseName, setTrace } from "./state/trace";
import { readable } from "./text/names";
import { messageOf } from "./widgets/Notices";
import "./styles/index.css";
import "./styles/recorder.css";

async function start() {
	const urgent = { urgency: "graph" } as const;
	let status: Status = { state: "loading", file: "", message: "", progress: 0 };
	// A canvas does not repaint by itself when its font arrives.
	const font = document.fonts.load(palette.value.font);
	try {
		// The server holds each answer back for a moment while it is loading.
		for (;;) {
			const reply = await call("status", {}, urgent);
			if (reply.state === "recorder") {
				await showRecorder();
				return;
			}
			status = reply;
			document.title = `${readable(baseName(status.file))} – wholetrace`;
			if (status.state === "ready") break;
			render(<Loading status={status} />, document.body);
			if (status.state === "failed") return;
		}
		const [catalogue] = await Promise.all([call("catalogue", {}, urgent), font]);
		setTrace(status.file, catalogue);
		await restoreView();
		followRegions();
		await prepareGraphs(panels.peek());
		render(<App />, document.body);
	} catch (error) {
		render(<Loading status={{ ...status, state: "failed", message: messageOf(error) }} />, document.body);
	}
}

// Reading the palette applies the theme to the page.
palette.subscribe(() => undefined);
void start();
