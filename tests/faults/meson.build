executable('counted', 'counted_main.c', include_directories: root, dependencies: tapline)
shared_module(
  'fake_clock',
  'fake_clock.c',
  include_directories: root,
  override_options: ['b_sanitize=none'],
)

test_sources += files(
  'clocks.c',
  'control_client.c',
  'kills.c',
  'large.c',
  'overlap.c',
  'probes.c',
  'quotas.c',
  'service.c',
  'strangers.c',
  'surroundings.c',
)
