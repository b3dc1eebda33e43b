version_script = meson.current_source_dir() / 'libtapline.map'

libtapline = both_libraries(
  'tapline',
  'agent.c',
  'counters.c',
  'entities.c',
  'events.c',
  'gate.c',
  'guest.c',
  'link.c',
  'memory.c',
  'names.c',
  'pool.c',
  'relay.c',
  'relay_counters.c',
  'relay_directory.c',
  'relay_log.c',
  'relay_timeline.c',
  'reserve.c',
  'writer.c',
  objects: [
    common_lib.extract_all_objects(recursive: false),
    protocol_lib.extract_all_objects(recursive: false),
  ],
  include_directories: root,
  dependencies: threads,
  gnu_symbol_visibility: 'hidden',
  # Never unloaded: its thread and the threads' cursors outlive any plugin that brought it in.
  link_args: ['-Wl,--version-script=' + version_script, '-Wl,-z,nodelete'],
  link_depends: version_script,
  version: meson.project_version(),
  install: true,
)
install_headers('tapline.h')

import('pkgconfig').generate(
  libtapline.get_shared_lib(),
  description: 'Spans, steps and counters for the tapline profiler',
)

tapline = declare_dependency(
  link_with: libtapline.get_shared_lib(),
  include_directories: include_directories('.'),
  dependencies: threads,
)
