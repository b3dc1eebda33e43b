# The tests use the first too. bench/run builds the rest.
executable('flood_tapline', 'flood_tapline.c', dependencies: tapline)
executable('steady', 'steady.c', dependencies: [common, tapline, threads])
executable('flood_none', 'flood_none.c', dependencies: threads)
executable('clock_step', 'clock_step.c', dependencies: common)
if host_machine.cpu_family() == 'x86_64'
  executable('flood_floor', 'flood_floor.c', dependencies: threads)
endif

lttng = dependency('lttng-ust', required: false, include_type: 'system')
if lttng.found()
  executable('flood_lttng', 'flood_lttng.c', dependencies: [lttng, threads], build_by_default: false)
endif

tracy_prefix = get_option('tracy_prefix')
if tracy_prefix != '' and add_languages('cpp', native: false)
  executable(
    'flood_tracy',
    'flood_tracy.cpp',
    cpp_args: ['-DTRACY_ENABLE', '-isystem', tracy_prefix / 'include/tracy'],
    dependencies: [
      meson.get_compiler('cpp').find_library('TracyClient', dirs: tracy_prefix / 'lib'),
      threads,
    ],
    build_rpath: tracy_prefix / 'lib',
    build_by_default: false,
  )
endif
