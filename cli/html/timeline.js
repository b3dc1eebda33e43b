// The timelines of the slowest and the median step. They zoom and pan together, to be compared.

const SHORTEST_VIEW = 10;

// The view never leaves the times from `first` to `last`. It opens at `home`.
function timelineView([first, last], home, onChange) {
  return {
    from: home,
    until: last,
    test: null,
    reset() {
      this.show(home, last - home);
    },
    show(from, wantedLength) {
      const length = Math.min(Math.max(wantedLength, SHORTEST_VIEW), last - first);
      this.from = Math.max(first, Math.min(from, last - length));
      this.until = this.from + length;
      onChange();
    },
    get length() {
      return this.until - this.from;
    },
    // The time at `share` of the width stays where it is.
    zoom(factor, share = 0.5) {
      const length = Math.max(this.length / factor, SHORTEST_VIEW);
      this.show(this.from + (this.length - length) * share, length);
    },
  };
}

const spanTooltip = (span) => [
  fullName(span.name),
  {
    [span.isUnfinished ? "Unfinished after" : "Duration"]: formatTime(span.end - span.start),
    Start: formatTime(span.start),
    Kind: span.kind,
    Step: span.isForeign && "not counted in it",
  },
];

function timelineCanvas(layout, view) {
  const share = (pixels) => pixels / canvas.clientWidth;
  const spanUnder = ({ offsetX, offsetY }) =>
    spanAt(layout, view.from + share(offsetX) * view.length, offsetY, share(2) * view.length);
  let dragX = 0;

  const canvas = html("canvas", {
    style: { height: `${layout.height}px` },
    pointerleave: hideTooltip,
    pointerdown(event) {
      canvas.setPointerCapture(event.pointerId);
      dragX = event.clientX;
    },
    pointermove(event) {
      const isDragging = canvas.hasPointerCapture(event.pointerId);
      const span = !isDragging && spanUnder(event);
      if (isDragging)
        view.show(view.from + share(dragX - event.clientX) * view.length, view.length);
      if (span) showTooltip(event, spanTooltip(span));
      else hideTooltip();
      dragX = event.clientX;
    },
    dblclick(event) {
      const span = spanUnder(event);
      const duration = span && span.end - span.start;
      if (span) view.show(span.start - duration * 0.05, duration * 1.1);
    },
    // A plain wheel is left to scroll the page. A pinch comes as a wheel with Ctrl.
    wheel(event) {
      if (event.ctrlKey || event.metaKey)
        view.zoom(2 ** (-event.deltaY / 200), share(event.offsetX));
      else if (Math.abs(event.deltaX) <= Math.abs(event.deltaY)) return;
      else view.show(view.from + share(event.deltaX) * view.length, view.length);
      event.preventDefault();
    },
  });
  return canvas;
}

function timelinePanel({ title, step, layout, total }, canvas) {
  const label = (track) =>
    html(
      "div",
      {
        class: "track",
        style: { height: `${track.height}px` },
        ...explained(() => [fullName(track.name) || track.label, { Process: `${track.pid}` }]),
      },
      track.label,
    );
  const labels = html(
    "div",
    { style: { paddingTop: `${AXIS_HEIGHT}px` } },
    layout.tracks.map(label),
  );
  const omitted = leftOut(
    { rows: layout.spans, total },
    "spans",
    "they are the shortest, the deepest, or on other threads, and tapline export has them all",
  );
  return block(
    step ? `${title} (${step.number}): ${formatTime(step.dur_ns)}` : "The whole capture",
    html("div", { class: "timeline" }, labels, canvas),
    omitted && note(omitted),
  );
}

// The steps, and all of their own work, which a GPU may do after a step's end.
function extentOf(panels) {
  const times = panels.flatMap(({ step, layout }) => [
    ...(step ? [0, step.dur_ns] : []),
    ...layout.spans.flatMap(({ isForeign, start, end }) => (isForeign ? [] : [start, end])),
  ]);
  const first = times.reduce((a, b) => Math.min(a, b));
  return [first, times.reduce((a, b) => Math.max(a, b), Math.max(first, 0) + SHORTEST_VIEW)];
}

function timelineSection() {
  const { slowest, median, count } = report.step_stats ?? {};
  const panels = report.timelines
    .map((timeline, i) => ({
      title: i > 0 ? "Median step" : count > 1 ? "Slowest step" : "The only step",
      step: i > 0 ? median : slowest,
      layout: layOutTimeline(timeline),
      total: timeline.total,
    }))
    .filter(({ total }) => total > 0);
  if (!panels.some(({ layout }) => layout.spans.length > 0)) return null;

  const status = html("span", { class: "note", role: "status" });
  const [first, last] = extentOf(panels);
  const view = timelineView([first, last], slowest ? 0 : first, draw);
  const canvases = panels.map(({ layout }) => timelineCanvas(layout, view));

  function draw() {
    const matches = ({ layout }) => layout.spans.filter(({ name }) => nameMatches(name, view.test));
    const found = view.test && `; ${countOf(panels.flatMap(matches).length, "span")} found`;
    replace(status, `Showing ${formatTime(view.length)}`, found);
    panels.forEach(({ layout, step }, i) => drawTimeline(canvases[i], layout, step, view));
  }

  const bar = controls(
    status,
    searchBox((test) => {
      view.test = test;
      draw();
    }),
    button("Zoom in", () => view.zoom(2)),
    button("Zoom out", () => view.zoom(0.5)),
    button("Reset", () => view.reset()),
  );
  const help = note(
    "Ctrl and the wheel zoom, dragging pans, and a double click fits a span.",
    slowest &&
      "Faint spans are not counted in the step. Outside it, in the shade, other work is not drawn.",
  );
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", draw);
  onWidth(canvases[0], draw);
  return section(
    "timeline",
    "Timeline",
    bar,
    panels.map((panel, i) => timelinePanel(panel, canvases[i])),
    help,
  );
}
