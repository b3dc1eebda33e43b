// The flame graph: time by call path, with the outermost span on top.

const FLAME_ROW = 21;
const NARROWEST_FRAME = 1.5;

function flameRoots() {
  const nodes = report.flame.rows.map(([parent, name, kind, count, total, self]) => {
    return { parent, name, kind: report.kinds[kind], count, total, self, children: [] };
  });
  for (const node of nodes) {
    node.parent = nodes[node.parent];
    node.parent?.children.push(node);
  }
  return nodes.filter(({ parent, total }) => !parent && total > 0);
}

const rootOf = (node) => (node.parent ? rootOf(node.parent) : node);
const shareOfRoot = (ns, node) => formatPercent((100 * ns) / rootOf(node).total);

// A match inside a match is counted once.
const matchedTime = (node, test) =>
  node.parent && nameMatches(node.name, test)
    ? node.total
    : node.children.reduce((sum, child) => sum + matchedTime(child, test), 0);

const frameTooltip = (node) => [
  fullName(node.name),
  {
    Total: formatTime(node.total),
    Share: shareOfRoot(node.total, node),
    Self: node.parent && formatTime(node.self),
    Calls: node.parent && formatCount(node.count),
  },
];

// Each is {node, depth, x, width}: the path down to `focus`, then all below it that can be seen.
function layOutFlame(focus, fullWidth) {
  const path = [];
  for (let node = focus.parent; node; node = node.parent) path.unshift(node);
  const frames = path.map((node, depth) => ({ node, depth, x: 0, width: fullWidth }));

  (function place(node, depth, x) {
    const width = (node.total / focus.total) * fullWidth;
    if (width >= NARROWEST_FRAME) {
      frames.push({ node, depth, x, width });
      for (const child of node.children) x += place(child, depth + 1, x);
    }
    return width;
  })(focus, path.length, 0);
  return frames;
}

function flameSection() {
  const roots = flameRoots();
  if (roots.length === 0) return null;

  const graph = html("div", { class: "flame" });
  const status = html("span", { class: "note", role: "status" });
  let focus = roots[0];
  let test = null;

  function frame({ node, depth, x, width }) {
    const isMatch = test && node.parent && nameMatches(node.name, test);
    const colour = spanColour(node.parent && node.kind, node.name, "var(--wide-span)");
    const attributes = {
      class: isMatch ? "match" : node.total > focus.total ? "above" : "",
      style: {
        left: `${x}px`,
        top: `${depth * FLAME_ROW}px`,
        width: `${width}px`,
        background: colour,
      },
      click: () => zoomTo(node),
      ...explained(() => frameTooltip(node)),
    };
    return html("div", attributes, width > 32 && shortName(node.name));
  }

  function draw() {
    const frames = layOutFlame(focus, graph.clientWidth);
    const matched = test && matchedTime(rootOf(focus), test);
    replace(status, test && `${formatTime(matched)} matches: ${shareOfRoot(matched, focus)}`);
    replace(graph, frames.map(frame));
    graph.style.height = `${FLAME_ROW * (1 + Math.max(0, ...frames.map(({ depth }) => depth)))}px`;
  }

  function zoomTo(node) {
    focus = node;
    hideTooltip();
    draw();
  }

  const chooser = tabs(
    roots.map(({ name }) => shortName(name)),
    (i) => zoomTo(roots[i]),
  );
  const search = searchBox((wanted) => {
    test = wanted;
    draw();
  });
  const help = note(
    "Width is time, summed over threads. Click a span to zoom in, and to see those too narrow to draw.",
    leftOut(report.flame, "call paths", "their time counts in their callers"),
    report.flame.has_folded && "The deepest and the lightest paths were folded into their callers.",
  );
  const reset = button("Reset", () => zoomTo(rootOf(focus)));
  return section(
    "flame",
    "Flame graph",
    block(null, controls(chooser, status, search, reset), onWidth(graph, draw), help),
  );
}
