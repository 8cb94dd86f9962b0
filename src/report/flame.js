// Zoom and search for the flame graph. Names are read and written as text only.
"use strict";
const LETTER_WIDTH = 7;
const HINT = "Click a box to zoom, Esc to zoom out, / to search";
const byId = (id) => document.getElementById(id);

// In depth-first order, so by start.
const boxes = Array.from(byId("boxes").children, (node) => {
	const [depth, start, weight] = node.dataset.box.split(" ").map(Number);
	const [title, rect, label] = node.children;
	const [name, module, amount] = title.textContent.split("\n");
	title.textContent = [name, module, amount].filter(Boolean).join("\n");
	return (node.box = { node, rect, label, depth, start, end: start + weight, weight, name, module, amount });
});
let zoomed = boxes[0];

function fit(name, pixels) {
	const letters = Math.floor(pixels / LETTER_WIDTH) - 1;
	if (letters < 3)
		return "";
	return name.length <= letters ? name : Array.from(name).slice(0, letters - 1).join("") + "…";
}

function zoom(target) {
	zoomed = target;
	const pixels = document.documentElement.clientWidth * 0.98;
	for (const box of boxes) {
		const hidden = box.end <= zoomed.start || box.start >= zoomed.end;
		box.node.classList.toggle("hidden", hidden);
		if (hidden)
			continue;
		const left = Math.max(0, box.start - zoomed.start) / zoomed.weight;
		const share = Math.min(1, box.weight / zoomed.weight);
		box.node.classList.toggle("outer", box.depth < zoomed.depth);
		box.rect.setAttribute("x", `${100 * left}%`);
		box.rect.setAttribute("width", `${100 * share}%`);
		box.label.setAttribute("x", `${100 * left}%`);
		box.label.textContent = fit(box.name, share * pixels);
	}
}

// A pattern that is not a regular expression, such as "f(", is taken as it stands; so is "operator[]".
function matcher(pattern) {
	const literal = (text) => text.toLowerCase().includes(pattern.toLowerCase());
	try {
		const expression = new RegExp(pattern, "i");
		return (text) => literal(text) || expression.test(text);
	} catch {
		return literal;
	}
}

function search(pattern) {
	const matches = matcher(pattern);
	let weight = 0, countedTo = 0;
	for (const box of boxes) {
		const found = pattern !== "" && box.depth > 0 && (matches(box.name) || matches(box.module));
		box.node.classList.toggle("match", found);
		if (found && box.start >= countedTo) {
			weight += box.weight;
			countedTo = box.end;
		}
	}
	const share = weight ? `${(100 * weight / boxes[0].weight).toFixed(2)}% matches` : "No match";
	byId("matched").textContent = pattern ? share : "";
}

function describe(box) {
	const parts = box ? [box.amount, box.name, box.module] : [HINT];
	byId("details").textContent = parts.filter(Boolean).join("  ·  ");
}

function addSearchField() {
	const frame = document.createElementNS("http://www.w3.org/2000/svg", "foreignObject");
	for (const [name, value] of Object.entries({ x: "77%", y: 9, width: "22%", height: 30 }))
		frame.setAttribute(name, value);
	const field = document.createElementNS("http://www.w3.org/1999/xhtml", "input");
	field.placeholder = "Search functions and modules";
	field.addEventListener("input", () => search(field.value.trim()));
	frame.append(field);
	byId("header").append(frame);
	return field;
}

function onKey(event, field) {
	const typing = document.activeElement === field;
	if (event.key === "Escape" && typing) {
		search(field.value = "");
		field.blur();
	} else if (event.key === "Escape") {
		zoom(boxes[0]);
	} else if ((event.key === "/" && !typing) || (event.key === "f" && (event.ctrlKey || event.metaKey))) {
		event.preventDefault();
		field.focus();
	}
}

if (boxes.length) {
	const field = addSearchField();
	byId("boxes").addEventListener("click", (event) => zoom(event.target.parentNode.box ?? zoomed));
	addEventListener("mouseover", (event) => describe(event.target.parentNode?.box));
	addEventListener("keydown", (event) => onKey(event, field));
	addEventListener("resize", () => zoom(zoomed));
	addEventListener("scroll", () => byId("header").setAttribute("transform", `translate(0 ${scrollY})`));
	describe(null);
	zoom(zoomed);
}
