// Numbers, names and colours, as people read them.

const formatCount = (count) => count.toLocaleString("en-US");
const formatPercent = (percent) => `${percent.toFixed(1)}%`;
const countOf = (count, noun) => `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;

// `write` is given the value in the first of `units` that keeps it under 1000.
function scaled(value, units, write) {
  let unit = 0;
  for (; Math.abs(value) >= 999.5 && unit + 1 < units.length; unit++) value /= 1000;
  return write(value, unit) + units[unit];
}

const TIME_UNITS = ["ns", "µs", "ms", "s"].map((unit) => `\u00a0${unit}`);
const threeFigures = (value, unit) =>
  unit === 0 || Math.abs(value) >= 99.95 ? formatCount(Math.round(value)) : value.toPrecision(3);

const formatTime = (ns) => scaled(ns, TIME_UNITS, threeFigures);
const formatGrowth = (ns) => (ns < 0 ? "−" : "+") + formatTime(Math.abs(ns));
const formatNumber = (number, figures = 3) =>
  Math.abs(number) >= 1e21
    ? number.toPrecision(figures)
    : scaled(number, ["", "k", "M", "G", "T", "P", "E"], (value) => +value.toPrecision(figures));

// With as many figures as it takes to tell one tick of an axis from the next.
const formatMoment = (ns) =>
  ns === 0 ? "0" : scaled(ns, TIME_UNITS, (value) => +value.toPrecision(13));

const shortName = (index) => report.names[index][0];
const fullName = (index) => report.names[index].at(-1);
const nameMatches = (index, test) => report.names[index].some(test);

// A sentence if the list was cut short to keep the page small.
const leftOut = ({ rows, total }, what, cure = "tapline report --json has them all") =>
  total > rows.length &&
  `Left out to keep the page small: ${formatCount(total - rows.length)} of ` +
    `${formatCount(total)} ${what}; ${cure}.`;

// [hue, saturation]. Other kinds are grey.
const TINTS = {
  host: [148, 28],
  api: [40, 62],
  kernel: [218, 62],
  memcpy: [187, 46],
  memset: [187, 46],
  async: [260, 40],
};

// The hue tells the kind, and a small turn of it tells neighbours apart.
function spanColour(kind, name, lightness) {
  const [hue, saturation] = TINTS[kind] ?? [220, 8];
  const turn = (((name * 7) % 5) - 2) * (kind === "host" ? 13 : 4);
  return `hsl(${hue + turn} ${saturation}% ${lightness})`;
}
