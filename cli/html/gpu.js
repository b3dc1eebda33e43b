// What the GPUs' time went to, and what kept them idle.

function gpuTime(gpu) {
  const { matched, delay_total_ns, delay_max_ns } = gpu.launch;
  return block(
    "From its first work to its last",
    stackedBar([
      { title: "compute", colour: "blue", ns: gpu.compute_ns },
      {
        title: "communication and copies, with no compute",
        colour: "violet",
        ns: gpu.non_compute_ns,
      },
      { title: "idle", colour: "orange", ns: gpu.idle_ns },
    ]),
    note(
      gpu.devices.total > 1 && "All GPUs together: idle is when none works.",
      matched > 0 &&
        `Work starts ${formatTime(delay_total_ns / matched)} after its launch on average, ` +
          `${formatTime(delay_max_ns)} at most.`,
    ),
  );
}

function gpuSection() {
  const { gpu } = report;
  if (!gpu.devices) return null;

  const part = (title, list, columns, what) =>
    list.total > 0 && block(title, table(list, columns, what, 8));
  const causeColumns = [
    nameColumn("Host span"),
    meterColumn(`Of the ${gpu.idle_window.of}`, "percent", "orange"),
    timeColumn("Idle", "idle_ns"),
    timeColumn("As innermost", "innermost_ns"),
  ];
  const streamColumns = [
    idColumn("GPU", "device"),
    idColumn("Stream", "stream"),
    timeColumn("Waiting for host", "host_wait_ns"),
    timeColumn("Between kernels", "kernel_wait_ns"),
    timeColumn("Other", "other_ns"),
  ];
  const deviceColumns = [
    idColumn("GPU", "device"),
    timeColumn("Span", "span_ns"),
    timeColumn("Compute", "compute_ns"),
    timeColumn("Other work", "non_compute_ns"),
    timeColumn("Communication", "comm_ns"),
    meterColumn("Idle", "idle_percent", "orange"),
  ];
  return section(
    "gpu",
    "GPU",
    beside(
      html(
        "div",
        { class: "blocks" },
        gpuTime(gpu),
        part("Gaps on each stream", gpu.streams, streamColumns, "streams"),
      ),
      part(
        "Where the host was while the GPU was idle",
        gpu.idle_causes,
        causeColumns,
        "host spans",
      ),
    ),
    gpu.devices.total > 1 && part("Each GPU", gpu.devices, deviceColumns, "GPUs"),
  );
}
