"""What tapline's report tells of a GPU, from Holistic Trace Analysis: hta_report.py FOLDER RANK."""

import importlib
import sys
import time


def main() -> None:
    """Prints the seconds that it took, without the time to import its libraries."""
    hta = importlib.import_module("hta.trace_analysis")
    folder, rank = sys.argv[1], int(sys.argv[2])

    start = time.monotonic()
    analysis = hta.TraceAnalysis(trace_dir=folder, include_last_profiler_step=True)
    analysis.get_temporal_breakdown(visualize=False)
    analysis.get_comm_comp_overlap(visualize=False)
    analysis.get_idle_time_breakdown(ranks=[rank], visualize=False)
    analysis.get_cuda_kernel_launch_stats(ranks=[rank], visualize=False)
    print(time.monotonic() - start)


if __name__ == "__main__":
    main()
