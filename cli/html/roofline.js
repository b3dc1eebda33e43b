// Each op's speed against its FLOPs per byte, under the most that the hardware could do.

const MOST_DOT_LABELS = 6;

const formatFlops = (gflops) => `${formatNumber(gflops * 1e9)}FLOP/s`.replace(/[A-Z]|k/, " $&");

// What is known of it, as corners [FLOPs per byte, GFLOP/s] between two intensities.
function roofBetween(low, high) {
  const { tflops, gb_per_s, ridge_point } = report.peaks;
  const roofAt = (x) => [
    x,
    Math.min(tflops ? tflops * 1000 : Infinity, gb_per_s ? gb_per_s * x : Infinity),
  ];
  return tflops || gb_per_s ? present([low, ridge_point, high]).map(roofAt) : [];
}

const dotTooltip = (op) => [
  fullName(op.name),
  {
    Time: formatTime(op.time_ns),
    Speed: formatFlops(op.gflops_per_s),
    "FLOPs per byte": formatNumber(op.flops_per_byte),
    "Of peak": op.efficiency_percent && formatPercent(op.efficiency_percent),
    "Bound by": op.bound_by,
  },
];

// The longest ops are labelled, unless a label is there already.
function dotLabels(area, dots) {
  const labelled = [];
  for (const dot of dots.slice(0, MOST_DOT_LABELS))
    if (labelled.every(({ x, y }) => Math.abs(x - dot.x) > 160 || Math.abs(y - dot.y) > 14))
      labelled.push(dot);

  return labelled.map(({ op, x, y, r }) => {
    const isRight = x > (area.left + area.right) / 2;
    const name = shortName(op.name).replace(/^.+(.{27})$/su, "…$1");
    return plotText(
      isRight ? x - r - 4 : x + r + 4,
      y + 4,
      isRight ? "end" : "start",
      name,
      "label",
    );
  });
}

function rooflineChart(area, ops) {
  const intensities = present([ops.map((op) => op.flops_per_byte), report.peaks.ridge_point]);
  const roof = roofBetween(Math.min(...intensities) / 2, Math.max(...intensities) * 2);
  const x = logScale([...intensities, ...roof.map(([at]) => at)], area.left, area.right, 8);
  const speeds = [...ops.map((op) => op.gflops_per_s), ...roof.map(([, speed]) => speed)];
  const y = logScale(speeds, area.bottom, area.top, 8);

  const longest = Math.max(...ops.map((op) => op.time_ns));
  const dots = ops.map((op) => {
    return {
      op,
      x: x(op.flops_per_byte),
      y: y(op.gflops_per_s),
      r: 3 + 9 * Math.sqrt(op.time_ns / longest),
    };
  });
  const circle = ({ op, x: cx, y: cy, r }) => {
    const style = { fill: op.on_device ? "var(--blue)" : "var(--green)" };
    return svg("circle", { class: "dot", cx, cy, r, style, ...explained(() => dotTooltip(op)) });
  };
  return [
    yAxis(area, y, (gflops) => formatNumber(gflops * 1e9)),
    xAxis(area, x, formatNumber),
    svg("polyline", {
      class: "roof",
      points: roof.map(([at, speed]) => [x(at), y(speed)]).join(" "),
    }),
    dots.map(circle),
    dotLabels(area, dots),
  ];
}

function rooflineSection() {
  const { roofline, peaks } = report;
  if (roofline.total === 0) return null;

  const ops = roofline.rows.filter((op) => op.flops_per_byte && op.gflops_per_s);
  const known = present([
    peaks.tflops && formatFlops(peaks.tflops * 1000),
    peaks.gb_per_s && `${formatCount(Math.round(peaks.gb_per_s))} GB/s`,
  ]);
  const chart = block(
    "FLOP/s against FLOPs per byte",
    plot(280, (area) => rooflineChart(area, ops)),
    note(
      "A larger dot took more time.",
      report.gpu.devices &&
        ops.some((op) => !op.on_device) &&
        "Green ones ran on the host, and the GPU's roof is not theirs.",
      known.length > 0 && `The roof is ${known.join(" and ")}.`,
      known.length < 2 && "--peak-tflops and --peak-gbs give the peaks that the file lacks.",
      ops.length < roofline.rows.length && "Ops with no bytes or time are only in the table.",
    ),
  );
  const columns = [
    nameColumn("Op"),
    timeColumn("Time", "time_ns"),
    numberColumn((gflops) => formatNumber(gflops * 1e9))("FLOP/s", "gflops_per_s"),
    amountColumn("Per byte", "flops_per_byte"),
    numberColumn(formatPercent)("Of peak", "efficiency_percent"),
    textColumn("Bound by", "bound_by"),
  ];
  return section(
    "roofline",
    "Roofline",
    beside(ops.length > 0 && chart, table(roofline, columns, "ops", 9)),
  );
}
