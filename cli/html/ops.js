// The tables of ops and kernels, behind one search box.

const spanColumns = (title, colour) => [
  nameColumn(title),
  textColumn("Kind", "kind"),
  meterColumn("Share", "self_percent", colour),
  timeColumn("Self", "self_ns"),
  timeColumn("Total", "total_ns"),
  countColumn("Count", "count"),
  timeColumn("Mean", "mean_ns"),
  timeColumn("p50", "p50_ns"),
  timeColumn("p99", "p99_ns"),
  timeColumn("Max", "max_ns"),
];

const formatShape = (sizes) => sizes.join("×");

const OP_TABLES = [
  { key: "ops", title: "Host spans", columns: spanColumns("Span", "green") },
  {
    key: "device_ops",
    title: "GPU time by op",
    columns: [
      nameColumn("Op"),
      textColumn("Type", "type"),
      meterColumn("Share", "self_percent", "blue"),
      timeColumn("Time", "self_ns"),
      countColumn("Count", "count"),
      amountColumn("FLOPs", "flops"),
      amountColumn("Bytes", "bytes"),
    ],
  },
  {
    key: "kernels",
    title: "Kernels",
    columns: spanColumns("Kernel", "blue").filter(({ key }) => key !== "self_ns"),
  },
  {
    key: "launches",
    title: "Kernels by launch",
    columns: [
      nameColumn("Kernel"),
      textColumn("Op", "op"),
      timeColumn("Total", "total_ns"),
      countColumn("Count", "count"),
      timeColumn("Mean", "mean_ns"),
      textColumn("Grid", "grid", formatShape),
      textColumn("Block", "block", formatShape),
      countColumn("Registers", "registers"),
      textColumn("Tensor cores", "uses_tensor_cores", (uses) => (uses ? "yes" : "no")),
    ],
  },
  {
    key: "tf_functions",
    title: "tf.function calls",
    columns: [
      nameColumn("Function"),
      timeColumn("Self", "self_ns"),
      meterColumn("Traced or eager", "expensive_percent", "orange"),
      countColumn("Tracings", "tracing_count"),
      textColumn("Compiler", "compiler"),
    ],
  },
  {
    key: "open",
    title: "Still open at the end",
    columns: [
      nameColumn("Span"),
      textColumn("Thread", "thread"),
      idColumn("PID", "pid"),
      idColumn("TID", "tid"),
      timeColumn("Open for", "dur_ns"),
    ],
  },
];

function opsSection() {
  const wanted = OP_TABLES.filter(({ key }) => report[key].total > 0);
  if (wanted.length === 0) return null;

  const tables = wanted.map(({ key, columns }) => table(report[key], columns, "rows"));
  const chooser = tabs(
    wanted.map(({ title }) => title),
    (chosen) => tables.forEach((each, i) => (each.hidden = i !== chosen)),
  );
  if (wanted.length === 1) chooser.append(html("h3", {}, wanted[0].title));

  const search = searchBox((test) => tables.forEach((each) => each.search(test)));
  const title = report.kernels.total > 0 ? "Ops and kernels" : "Ops";
  return section("ops", title, block(null, controls(chooser, search), tables));
}
