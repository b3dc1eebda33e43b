test_sources += files(
  'damage.c',
  'events.c',
  'imported.c',
  'kineto.c',
  'other_kinds.c',
  'real_traces.c',
  'resaved.c',
  'syntax.c',
)
