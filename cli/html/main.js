// Puts the page together. A section with nothing to show is left out.

const sections = present([
  findingsSection(),
  stepsSection(),
  timelineSection(),
  slowestSection(),
  gpuSection(),
  opsSection(),
  flameSection(),
  rooflineSection(),
  countersSection(),
]);
const links = sections.map(({ id, firstChild }) =>
  html("a", { href: `#${id}` }, firstChild.textContent),
);

document.title = `${report.title} · tapline report`;
document.body.append(
  pageHeader(),
  html("nav", {}, html("div", {}, links)),
  html("main", {}, caveatsBanner(), mainFigures(), sections),
  html("footer", {}, note(`Made by tapline ${report.version}. Percentiles are within 1%.`)),
  tooltip,
);
