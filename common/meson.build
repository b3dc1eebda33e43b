common_lib = static_library(
  'common',
  'buffer.c',
  'clock.c',
  'environment.c',
  'socket.c',
  'stack.c',
  'text.c',
  include_directories: root,
  gnu_symbol_visibility: 'hidden',
)
common = declare_dependency(link_with: common_lib, include_directories: root)
