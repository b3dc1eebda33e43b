test_sources += files(
  'daemon_start.c',
  'output.c',
  'record.c',
  'run.c',
  'store.c',
  'usage.c',
  'users.c',
  'workload.c',
)

executable('workload', 'workload_main.c', dependencies: [tapline, threads])
