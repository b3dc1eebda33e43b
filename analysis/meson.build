analysis_dependencies = [capture, jansson, cc.find_library('iberty', has_headers: 'libiberty/demangle.h')]
analysis_lib = static_library(
  'analysis',
  'activity.c',
  'analysis.c',
  'breakdown.c',
  'demangle.c',
  'gpu.c',
  'groups.c',
  'histogram.c',
  'intervals.c',
  'kernels.c',
  'op_metrics.c',
  'peaks.c',
  'roofline.c',
  'slowest.c',
  'summary.c',
  'table.c',
  'tf_functions.c',
  'tf_op.c',
  'work.c',
  dependencies: analysis_dependencies,
)
analysis = declare_dependency(link_with: analysis_lib, dependencies: analysis_dependencies)
