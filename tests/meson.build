criterion = dependency('criterion', required: get_option('tests'), include_type: 'system')
if not criterion.found()
  subdir_done()
endif

other_build = get_option('sanitized_build')
is_sanitized = other_build != '' or get_option('b_sanitize') != 'none'
support_args = [
  '-DBUILD_DIR="@0@"'.format(other_build != '' ? other_build : meson.project_build_root()),
  '-DIS_SANITIZED=@0@'.format(is_sanitized.to_int()),
  '-DSOURCE_DIR="@0@"'.format(meson.project_source_root()),
  '-DSHARED_DIR="@0@"'.format(meson.project_source_root() / '../shared'),
]
support_dependencies = [common, criterion, glib, jansson]
support = declare_dependency(
  link_with: static_library(
    'support',
    'support/child.c',
    'support/recorder.c',
    'support/sandbox.c',
    'support/traces.c',
    c_args: support_args,
    dependencies: support_dependencies,
  ),
  compile_args: support_args,
  dependencies: support_dependencies,
)

# Each folder adds its sources to the one test program, and builds the programs that they run.
test_sources = []
test_dependencies = [support, analysis, control, protocol]
subdir('protocol')
subdir('agent')
subdir('capture')
subdir('daemon')
subdir('cli')
subdir('keep')
subdir('faults')
subdir('json')
subdir('xspace')
subdir('export')
subdir('query')
subdir('diff')
subdir('analysis')
subdir('html')
subdir('fuzz')

test(
  'all',
  executable('tests', test_sources, dependencies: test_dependencies),
  timeout: 1200,
  verbose: true,
)
