test_sources += files(
  'alarms.c',
  'config.c',
  'deaths.c',
  'doctor.c',
  'keeping.c',
  'kept.c',
  'slow.c',
  'spaces.c',
  'tails.c',
  'triggers.c',
)
