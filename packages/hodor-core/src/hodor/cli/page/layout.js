"use strict";

const BOX = { width: 168, height: 28, columnGap: 44, rowGap: 9 };

/** Give each node an x and a y, left to right, and return the size of the whole. */
function layOut(nodes) {
  const layers = inLayers(nodes);
  // A tall layer wraps into several columns, so that the whole has about the shape of a screen.
  const rows = Math.max(12, Math.ceil(Math.sqrt(nodes.length * 2.6)));
  const tallest = layers.reduce((most, layer) => Math.max(most, Math.min(layer.length, rows)), 1);
  const rowStep = BOX.height + BOX.rowGap;
  let x = 0;
  for (const layer of layers) {
    for (const node of layer) {
      const placed = node.above.filter((parent) => parent.depth < node.depth);
      node.pull = placed.reduce((sum, parent) => sum + parent.y, 0) / (placed.length || 1);
    }
    layer.sort((a, b) => a.pull - b.pull || !!a.test - !!b.test);
    const columns = Math.ceil(layer.length / rows);
    const top = ((tallest - Math.ceil(layer.length / columns)) * rowStep) / 2;
    layer.forEach((node, place) => {
      node.x = x + (place % columns) * (BOX.width + BOX.rowGap);
      node.y = top + Math.floor(place / columns) * rowStep;
    });
    x += columns * (BOX.width + BOX.rowGap) + BOX.columnGap;
  }
  return { width: Math.max(x - BOX.columnGap - BOX.rowGap, 1), height: tallest * rowStep - BOX.rowGap };
}

/** Each node one layer after its deepest parent. Damaged records can form a cycle, which is left at the start. */
function inLayers(nodes) {
  for (const node of nodes) Object.assign(node, { depth: 0, waiting: node.above.length });
  const ready = nodes.filter((node) => !node.waiting);
  for (const node of ready) {
    for (const child of node.below) {
      child.depth = Math.max(child.depth, node.depth + 1);
      if (--child.waiting === 0) ready.push(child);
    }
  }
  const layers = [];
  for (const node of nodes) (layers[node.depth] ??= []).push(node);
  return layers.filter(Boolean);
}
