// Scales, axes and bars that several charts share.

// So that the difference of any two is finite.
const plottable = (value) => Math.max(-1e307, Math.min(value, 1e307));

// A scale is a function from a value to a pixel, with the `ticks` that suit it.
function linearScale(least, greatest, from, to, tickCount) {
  const [low, high] = [plottable(least), plottable(greatest)];
  const scale = (value) => from + ((plottable(value) - low) / (high - low || 1)) * (to - from);
  const rough = (high - low) / Math.max(1, tickCount) || 1;
  const decade = 10 ** Math.floor(Math.log10(rough));
  const step = decade * [1, 2, 5, 10].find((factor) => decade * factor >= rough);
  const first = Math.ceil(low / step);
  const length = Math.min(Math.floor(high / step) - first + 1, 100);
  return Object.assign(scale, { ticks: Array.from({ length }, (_, i) => (first + i) * step) });
}

// Over the whole decades that hold `values`, with a little to spare.
function logScale(values, from, to, tickCount) {
  const low = Math.floor(Math.log10(Math.min(...values)) - 0.1);
  const high = Math.ceil(Math.log10(Math.max(...values)) + 0.1);
  const exponents = linearScale(low, high, from, to, Math.min(tickCount, high - low));
  const ticks = exponents.ticks.flatMap((exponent) =>
    (high - low <= 2 && exponent < high ? [1, 2, 5] : [1]).map((factor) => factor * 10 ** exponent),
  );
  return Object.assign((value) => exponents(Math.log10(value)), { ticks });
}

const PLOT_LEFT = 52;

// `draw` is given the area within the axes, and returns the plot's elements.
function plot(height, draw) {
  const holder = html("div", { style: { height: `${height}px` } });
  return onWidth(holder, (width) => {
    const area = { left: PLOT_LEFT, right: width - 16, top: 12, bottom: height - 22 };
    replace(holder, svg("svg", { width, height }, draw(area)));
  });
}

const plotText = (x, y, anchor, text, style = "") =>
  svg("text", { x, y, "text-anchor": anchor, class: style }, text);

const level = (area, y, style) =>
  svg("line", { class: style, x1: area.left, x2: area.right, y1: y, y2: y });

const yAxis = (area, y, format) =>
  y.ticks.map((tick) => [
    level(area, y(tick), "grid"),
    plotText(area.left - 8, y(tick) + 4, "end", format(tick)),
  ]);

const xLabel = (area, x, text) => plotText(x, area.bottom + 17, "middle", text);
const xAxis = (area, x, format) => x.ticks.map((tick) => xLabel(area, x(tick), format(tick)));

// A column of the plot that shows a tooltip.
const hoverColumn = (area, x, width, content) =>
  svg("rect", {
    class: "target",
    x,
    width,
    y: area.top,
    height: area.bottom - area.top,
    ...explained(content),
  });

// One bar of parts, each {title, colour, ns}, above its legend.
function stackedBar(allParts) {
  const parts = allParts.filter(({ ns }) => ns > 0);
  const whole = parts.reduce((sum, { ns }) => sum + ns, 0);
  const share = ({ ns }) => formatPercent((100 * ns) / whole);

  const piece = (part) =>
    html("div", {
      style: { flexGrow: (100 * part.ns) / whole, background: `var(--${part.colour})` },
      ...explained(() => [part.title, { Time: formatTime(part.ns), Share: share(part) }]),
    });
  const entry = (part) => [
    html("i", { style: { background: `var(--${part.colour})` } }),
    html("span", {}, part.title),
    html("span", { class: "number" }, formatTime(part.ns)),
    html("span", { class: "number" }, share(part)),
  ];
  return [
    html("div", { class: "stack" }, parts.map(piece)),
    html("div", { class: "legend" }, parts.map(entry)),
  ];
}
