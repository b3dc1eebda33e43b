test_sources += files(
  'armnn_app.c',
  'armnn_live.c',
  'armnn_replay.c',
  'bad_peers.c',
  'client_clock.c',
  'lifetime.c',
  'mock_client.c',
  'pipe_rules.c',
  'pipe_spans.c',
  'step_window.c',
)
test_dependencies += daemon

if add_languages('cpp', native: false, required: false)
  armnn = meson.get_compiler('cpp').find_library(
    'armnn',
    has_headers: 'armnn/ArmNN.hpp',
    required: false,
  )
  if armnn.found()
    executable(
      'armnn_app',
      'armnn/app.cpp',
      dependencies: [armnn, threads],
      # It stands for someone else's program, and Arm NN's own leaks are not under test.
      override_options: ['cpp_std=c++17', 'optimization=0', 'debug=false', 'b_sanitize=none'],
    )
  endif
endif
