// A plot of each counter that changes, and a table of them all.

// The band runs from the least to the greatest sample of each column.
function counterChart(area, { points }) {
  const { start_ns, columns } = report.series;
  const timeOf = (column) => start_ns + (column / columns) * report.info.dur_ns;
  const x = linearScale(
    timeOf(0),
    timeOf(columns),
    area.left,
    area.right,
    (area.right - area.left) / 70,
  );
  const least = Math.min(0, ...points.map(([, low]) => low));
  const greatest = Math.max(0, ...points.map(([, , high]) => high));
  const y = linearScale(least * 1.05, greatest * 1.05, area.bottom, area.top, 4);

  const top = points.map(([column, , high]) => [x(timeOf(column + 0.5)), y(high)]);
  const bottom = points.map(([column, low]) => [x(timeOf(column + 0.5)), y(low)]).reverse();
  const hover = ([column, low, high]) =>
    hoverColumn(area, x(timeOf(column)), (area.right - area.left) / columns, () => [
      `At ${formatTime(timeOf(column))}`,
      { Greatest: formatNumber(high, 6), Least: formatNumber(low, 6) },
    ]);
  return [
    yAxis(area, y, formatNumber),
    xAxis(area, x, formatMoment),
    svg("polygon", { class: "band", points: [...top, ...bottom].join(" ") }),
    points.map(hover),
  ];
}

function counterPlot(counter) {
  const facts = [
    counter.units,
    counter.total != null && "change in each sample",
    report.environment.task_count > 1 && `process ${counter.pid}`,
    countOf(counter.samples, "sample"),
  ];
  return html(
    "figure",
    {},
    html(
      "h3",
      explained(() => [counter.title]),
      counter.title,
    ),
    note(present(facts).join(" · ")),
    plot(130, (area) => counterChart(area, counter)),
  );
}

function countersSection() {
  const { counters, series } = report;
  if (counters.total === 0) return null;

  const columns = [
    nameColumn("Counter", "title", String, String),
    textColumn("Units", "units"),
    idColumn("PID", "pid"),
    countColumn("Samples", "samples"),
    amountColumn("Min", "min"),
    amountColumn("Mean", "mean"),
    amountColumn("Max", "max"),
    amountColumn("Last", "last"),
    amountColumn("Total", "total"),
  ];
  return section(
    "counters",
    "Counters",
    series.total > 0 && [
      html("div", { class: "multiples" }, series.rows.map(counterPlot)),
      note(
        "A band runs from the least to the greatest sample, so it keeps every peak.",
        leftOut(series, "plots", "--name chooses counters"),
      ),
    ],
    table(counters, columns, "counters", 8),
  );
}
