analysis_dependencies = [capture, cc.find_library('iberty', has_headers: 'libiberty/demangle.h')]
analysis_lib = static_library(
  'analysis',
  'demangle.c',
  'histogram.c',
  'summary.c',
  dependencies: analysis_dependencies,
)
analysis = declare_dependency(link_with: analysis_lib, dependencies: analysis_dependencies)
