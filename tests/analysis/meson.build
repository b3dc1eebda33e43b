test_sources += files('explaining.c', 'op_stats.c', 'parts.c', 'real_traces.c', 'reports.c')
