analysis_lib = static_library('analysis', 'histogram.c', 'summary.c', dependencies: capture)
analysis = declare_dependency(link_with: analysis_lib, dependencies: capture)
