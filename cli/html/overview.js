// The top of the page: what was captured, its main figures, its caveats and the findings.

function pageHeader() {
  const { host, device_name, rank, world_size } = report.environment;
  const facts = [
    device_name,
    host,
    rank != null && `rank ${rank}${world_size ? ` of ${world_size}` : ""}`,
    `${countOf(report.info.spans, "span")} in ${formatTime(report.info.dur_ns)}`,
    report.is_filtered && "only the part that passes the filters",
  ];
  return html(
    "header",
    {},
    html("p", { class: "brand" }, "tapline report"),
    html("h1", {}, report.title),
    note(present(facts).join(" · ")),
  );
}

const figure = (title, value, detail) =>
  html(
    "div",
    {},
    html("dt", {}, title),
    html("dd", { class: "value" }, value),
    html("dd", { class: "note" }, detail),
  );

function stepFigures({ count, slowest, median, p99_ns }) {
  const ratio = (ns) => median.dur_ns > 0 && `${(ns / median.dur_ns).toFixed(2)}× the median`;
  return [
    figure(
      count > 1 ? "Median step" : "Step",
      formatTime(median.dur_ns),
      count > 1 ? `of ${countOf(count, "step")}` : "the only one",
    ),
    count >= 100 && figure("99th percentile", formatTime(p99_ns), ratio(p99_ns)),
    count > 1 && figure("Slowest step", formatTime(slowest.dur_ns), ratio(slowest.dur_ns)),
  ];
}

function gpuFigures({ idle_window: idle, comm_overlap_percent, comm_ns }) {
  const narrow = report.precision.compute_16bit_percent;
  const within = idle.of === "steps" ? "of the steps' time" : "between its first and last work";
  return [
    idle.dur_ns > 0 &&
      figure("GPU idle", formatPercent((100 * idle.idle_ns) / idle.dur_ns), within),
    comm_ns > 0 &&
      figure(
        "Communication",
        formatTime(comm_ns),
        `${formatPercent(comm_overlap_percent)} behind compute`,
      ),
    narrow != null && figure("16-bit compute", formatPercent(narrow), "of GPU compute time"),
  ];
}

function mainFigures() {
  const { step_stats, gpu, info } = report;
  const figures = present([step_stats && stepFigures(step_stats), gpu.devices && gpuFigures(gpu)]);
  const loss =
    info.lost_events > 0 ? `${countOf(info.lost_events, "event")} lost` : "no event lost";
  if (figures.length < 4)
    figures.push(
      figure("Captured", formatTime(info.dur_ns), info.complete ? "complete" : "incomplete"),
      figure("Spans", formatCount(info.spans), loss),
    );
  return html("dl", { class: "figures" }, figures);
}

function caveatsBanner() {
  const sentences = present([report.caveats.rows, leftOut(report.caveats, "caveats")]);
  return (
    sentences.length > 0 &&
    html(
      "div",
      { class: "caveats", role: "note" },
      sentences.map((text) => html("p", {}, text)),
    )
  );
}

const QUANTITY = /((?<![\w.])\d[\d,.]*(?:%|x\b| (?:ns|us|ms|s)\b))/;

function findingsSection() {
  const item = ({ text }) =>
    html(
      "li",
      {},
      text
        .split(QUANTITY)
        .map((part, i) => (i % 2 ? html("b", {}, part.replace(" us", " µs")) : part)),
    );
  return (
    report.findings.length > 0 &&
    section("findings", "Findings", html("ol", { class: "findings" }, report.findings.map(item)))
  );
}
