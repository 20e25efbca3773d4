// The last run's graph. A canvas stays quick at thousands of nodes, and draws names as text only.

const byId = (id) => document.getElementById(id);
const { nodes: everyNode, labels } = JSON.parse(byId("data").textContent);
const canvas = byId("graph");
const pen = canvas.getContext("2d");
const SMALL_GRAPH = 60;
const MOST_EDGES = 1500;
const LABEL_SCALE = 0.45;
const view = { x: 0, y: 0, scale: 1 };
let nodes, size, selected, lineage, matches, drawing, drag;

function arrange() {
  nodes = everyNode.filter((node) => byId("tests").checked || !node.test);
  const shown = new Set(nodes);
  for (const node of nodes) node.below = [];
  for (const node of nodes) {
    node.above = node.parents.map((place) => everyNode[place]).filter((parent) => shown.has(parent));
    for (const parent of node.above) parent.below.push(node);
  }
  size = layOut(nodes);
  select(shown.has(selected) ? selected : null);
  fit();
}

function fittingScale() {
  return Math.min((canvas.clientWidth - 32) / size.width, (canvas.clientHeight - 32) / size.height, 1.1);
}

function lookAt(x, y, scale) {
  Object.assign(view, { scale, x: canvas.clientWidth / 2 - x * scale, y: canvas.clientHeight / 2 - y * scale });
  redraw();
}

function fit() {
  lookAt(size.width / 2, size.height / 2, fittingScale());
}

function zoom(factor, x = canvas.clientWidth / 2, y = canvas.clientHeight / 2) {
  const scale = Math.min(Math.max(view.scale * factor, fittingScale() / 2), 3);
  const change = scale / view.scale;
  Object.assign(view, { scale, x: x - (x - view.x) * change, y: y - (y - view.y) * change });
  redraw();
}

function pan(x, y) {
  view.x += x;
  view.y += y;
  redraw();
}

function reachable(start, side) {
  const found = new Set([start]);
  for (const node of found) for (const next of node[side]) found.add(next);
  return found;
}

const hint = byId("details").textContent;

function select(node) {
  selected = node;
  lineage = node && new Set([...reachable(node, "above"), ...reachable(node, "below")]);
  if (node) {
    const title = Object.assign(document.createElement("b"), { textContent: node.id });
    const facts = [labels[node.state], node.why, node.time && `a build takes ${node.time}`];
    byId("details").replaceChildren(title, " \u00b7 " + facts.filter(Boolean).join(" \u00b7 "));
  } else {
    byId("details").textContent = hint;
  }
  redraw();
}

function reveal(node) {
  if (node.test && !byId("tests").checked) {
    byId("tests").checked = true;
    arrange();
  }
  select(node);
  lookAt(node.x + BOX.width / 2, node.y + BOX.height / 2, Math.max(view.scale, 1));
}

function search() {
  const text = byId("search").value.trim().toLowerCase();
  const says = (node) => `${node.id} ${labels[node.state]} ${node.why ?? ""}`.toLowerCase().includes(text);
  const rank = (node) => (node.name.toLowerCase() === text ? 0 : node.name.toLowerCase().includes(text) ? 1 : 2);
  matches = text ? new Set(everyNode.filter(says).sort((a, b) => rank(a) - rank(b))) : null;
  byId("matches").textContent = matches ? `${matches.size} found` : "";
  select(null);
}

function nodeAt(event) {
  const x = (event.offsetX - view.x) / view.scale;
  const y = (event.offsetY - view.y) / view.scale;
  return nodes.find((node) => x >= node.x && x <= node.x + BOX.width && y >= node.y && y <= node.y + BOX.height);
}

function redraw() {
  drawing ||= requestAnimationFrame(() => {
    drawing = 0;
    draw();
  });
}

function draw() {
  const style = getComputedStyle(canvas);
  const names = [...Object.keys(labels), "card", "text", "edge"];
  const colours = Object.fromEntries(names.map((name) => [name, style.getPropertyValue(`--${name}`)]));
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = canvas.clientHeight * devicePixelRatio;
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.translate(view.x, view.y);
  pen.scale(view.scale, view.scale);
  const [left, top] = [-view.x / view.scale - BOX.width, -view.y / view.scale - BOX.height];
  const right = (canvas.clientWidth - view.x) / view.scale;
  const bottom = (canvas.clientHeight - view.y) / view.scale;
  const visible = nodes.filter((node) => node.x > left && node.x < right && node.y > top && node.y < bottom);
  const lit = lineage || matches;
  const isLit = (node) => !lit || lit.has(node);
  pen.font = "12.5px system-ui, sans-serif";
  pen.textBaseline = "middle";
  for (const node of visible) if (!isLit(node)) drawNode(node, colours, 0.25);
  drawEdges(visible, colours);
  for (const node of visible) if (isLit(node)) drawNode(node, colours, 1);
}

function drawEdges(visible, colours) {
  const edgesOf = (some) => {
    const own = new Set(some);
    return some.flatMap((node) => [
      ...node.above.map((parent) => [parent, node]),
      ...node.below.filter((child) => !own.has(child)).map((child) => [node, child]),
    ]);
  };
  let edges = edgesOf(visible).filter((ends) => !lineage || ends.every((end) => lineage.has(end)));
  // More would be a grey smear, and slow.
  if (edges.length > MOST_EDGES) edges = selected ? edgesOf([selected]).slice(0, MOST_EDGES) : [];
  pen.strokeStyle = colours.edge;
  pen.globalAlpha = edges.length > 150 ? 0.3 : 1;
  pen.lineWidth = 1 / view.scale;
  for (const [parent, child] of edges) {
    const [x1, y1, x2, y2] = [parent.x + BOX.width, parent.y + BOX.height / 2, child.x, child.y + BOX.height / 2];
    pen.beginPath();
    pen.moveTo(x1, y1);
    pen.bezierCurveTo((x1 + x2) / 2, y1, (x1 + x2) / 2, y2, x2, y2);
    pen.stroke();
  }
}

function drawNode(node, colours, opacity) {
  if (view.scale < LABEL_SCALE) {
    const pixel = 1 / view.scale;
    pen.globalAlpha = opacity;
    pen.fillStyle = colours[node.state];
    pen.fillRect(node.x, node.y, Math.max(BOX.width, pixel), Math.max(BOX.height, pixel));
    return;
  }
  pen.beginPath();
  pen.roundRect(node.x, node.y, BOX.width, BOX.height, node.test ? BOX.height / 2 : 5);
  for (const [colour, alpha] of [[colours.card, 1], [colours[node.state], 0.18 * opacity]]) {
    pen.globalAlpha = alpha;
    pen.fillStyle = colour;
    pen.fill();
  }
  pen.globalAlpha = opacity;
  pen.strokeStyle = colours[node.state];
  pen.lineWidth = node === selected ? 3.5 : 1.5;
  pen.stroke();
  pen.fillStyle = colours.text;
  pen.fillText((node.label ??= shortened(node.name, BOX.width - 20)), node.x + 10, node.y + BOX.height / 2 + 1);
}

function shortened(name, width) {
  let label = name;
  for (let keep = Math.min(name.length, 40); pen.measureText(label).width > width; keep--) {
    label = name.slice(0, keep) + "\u2026";
  }
  return label;
}

canvas.addEventListener("pointerdown", (event) => {
  drag = { x: event.clientX, y: event.clientY, distance: 0 };
  canvas.setPointerCapture(event.pointerId);
});
canvas.addEventListener("pointermove", (event) => {
  if (!drag) {
    canvas.title = nodeAt(event)?.name ?? "";
    return;
  }
  const [x, y] = [event.clientX - drag.x, event.clientY - drag.y];
  drag = { x: event.clientX, y: event.clientY, distance: drag.distance + Math.hypot(x, y) };
  pan(x, y);
});
canvas.addEventListener("pointerup", (event) => {
  if (drag?.distance < 4) select(nodeAt(event));
  drag = null;
});
canvas.addEventListener("pointercancel", () => (drag = null));
canvas.addEventListener("dblclick", (event) => zoom(2, event.offsetX, event.offsetY));
canvas.addEventListener("wheel", (event) => {
  // A plain scroll belongs to the page, until the graph has been clicked.
  if (!event.ctrlKey && !event.metaKey && document.activeElement !== canvas) return;
  event.preventDefault();
  zoom(Math.exp(-Math.max(-60, Math.min(60, event.deltaY)) / 150), event.offsetX, event.offsetY);
}, { passive: false });
canvas.addEventListener("keydown", (event) => {
  const step = { ArrowLeft: [80, 0], ArrowRight: [-80, 0], ArrowUp: [0, 80], ArrowDown: [0, -80] }[event.key];
  if (!step) return;
  event.preventDefault();
  pan(...step);
});
byId("zoom-in").addEventListener("click", () => zoom(1.6));
byId("zoom-out").addEventListener("click", () => zoom(1 / 1.6));
byId("fit").addEventListener("click", fit);
byId("tests").addEventListener("change", arrange);
byId("search").addEventListener("input", search);
byId("search").addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || !matches?.size) return;
  const found = [...matches];
  reveal(found[(found.indexOf(selected) + 1) % found.length]);
});
document.addEventListener("click", (event) => {
  const node = everyNode.find((one) => one.id === event.target.dataset.id);
  if (!node) return;
  reveal(node);
  canvas.scrollIntoView({ block: "center" });
});
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redraw);

byId("stage").classList.toggle("large", everyNode.length > SMALL_GRAPH);
byId("tests").checked = everyNode.length <= SMALL_GRAPH || everyNode.every((n) => n.test || n.state === "outside");
arrange();
new ResizeObserver(fit).observe(canvas);
