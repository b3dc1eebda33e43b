// The steps: how long each took, what that time went to, and why the slowest was slower.

const ACTIVITY_COLOURS = {
  device_compute_16: "blue",
  device_compute_32: "sky",
  device_to_host: "teal",
  device_to_device: "slate",
  host_wait_input: "orange",
  device_collectives: "violet",
  host_prepare: "amber",
  host_to_device: "aqua",
  host_to_host: "olive",
  host_compute: "green",
  unknown: "grey",
};

const activityPart = ({ key, title }, ns) => ({ title, colour: ACTIVITY_COLOURS[key], ns });

// A step that was not broken down is one part.
function partsOfStep(step) {
  if (!step.breakdown_ns) return [{ title: "not broken down", colour: "grey", ns: step.dur_ns }];
  return report.breakdown.parts
    .filter(({ key }) => key in step.breakdown_ns)
    .map((part) => activityPart(part, step.breakdown_ns[part.key]));
}

function stepTooltip(step) {
  const parts = partsOfStep(step).map(({ title, ns }) => [title, formatTime(ns)]);
  return [`Step ${step.number}: ${formatTime(step.dur_ns)}`, Object.fromEntries(parts)];
}

function stepBar(step, x, width, y) {
  let below = 0;
  return partsOfStep(step).map(({ colour, ns }) => {
    below += ns;
    const height = Math.max(0, y(below - ns) - y(below));
    return svg("rect", { x, width, y: y(below), height, style: { fill: `var(--${colour})` } });
  });
}

function stepChart(area) {
  const steps = report.steps.rows;
  const { slowest, median } = report.step_stats;
  const y = linearScale(0, slowest.dur_ns * 1.05, area.bottom, area.top, 5);
  const pitch = (area.right - area.left) / steps.length;
  const width = Math.min(pitch * 0.75, 72);
  const labelEvery = Math.ceil(70 / pitch);

  const bars = steps.map((step, i) => {
    const x = area.left + i * pitch;
    return [
      stepBar(step, x + (pitch - width) / 2, width, y),
      i % labelEvery === 0 && xLabel(area, x + pitch / 2, step.number),
      hoverColumn(area, x, pitch, () => stepTooltip(step)),
    ];
  });
  return [yAxis(area, y, formatMoment), bars, level(area, y(median.dur_ns), "guide")];
}

function stepsSection() {
  const { steps, breakdown } = report;
  if (steps.total < 2 && !breakdown) return null;

  const sole = steps.total > 1 && breakdown?.parts.find(({ percent }) => percent >= 99.5);
  const mean =
    breakdown &&
    !sole &&
    block(
      steps.total > 1 ? "What a step is made of, on average" : "What the step is made of",
      stackedBar(breakdown.parts.map((part) => activityPart(part, part.mean_ns))),
    );
  const remarks = present([
    sole && `A step is ${formatPercent(sole.percent)} “${sole.title}”.`,
    breakdown?.steps < steps.total &&
      `Only the ${countOf(breakdown.steps, "step")} around the median one are broken down.`,
  ]);
  const chart = block(
    "Step by step",
    plot(210, stepChart),
    note(
      steps.per_bar > 1 && `A bar is the slowest of ${formatCount(steps.per_bar)} steps in a row.`,
      "The dashed line is the median.",
      remarks,
    ),
  );
  return section("steps", "Steps", beside(steps.total > 1 && chart, mean));
}

function slowestSection() {
  if (!report.step_stats?.differences.rows.length) return null;

  const { slowest, median, differences } = report.step_stats;
  const widest = Math.max(...differences.rows.map(({ growth_ns }) => Math.abs(growth_ns)));
  const columns = [
    nameColumn("Span"),
    textColumn("Kind", "kind"),
    meterColumn("Difference", "growth_ns", "slow", formatGrowth, widest),
    timeColumn("Slowest", "slowest_ns"),
    timeColumn("Median", "median_ns"),
    countColumn("Calls in slowest", "slowest_count"),
    countColumn("Calls in median", "median_count"),
  ];
  return section(
    "slowest",
    "Slowest step",
    block(
      null,
      note(
        `Step ${slowest.number} took ${formatTime(slowest.dur_ns)}, and the median one,`,
        `step ${median.number}, took ${formatTime(median.dur_ns)}.`,
        "This is the self time of each span in both.",
      ),
      table(differences, columns, "differences", 6),
    ),
  );
}
