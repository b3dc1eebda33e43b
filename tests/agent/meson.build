executable(
  'puppet',
  'puppet.c',
  'puppet_stunts.c',
  include_directories: root,
  dependencies: tapline,
)
executable(
  'naming_static',
  'naming.c',
  link_with: libtapline.get_static_lib(),
  dependencies: tapline.partial_dependency(includes: true),
)
if get_option('b_sanitize') == 'none'
  executable('traced_malloc', 'traced_malloc.c', dependencies: tapline)
endif
executable('plugin_host', 'plugin_host.c', dependencies: threads)
foreach name : ['first', 'second']
  shared_module(name, 'plugin.c', c_args: f'-DPLUGIN_NAME="@name@"', dependencies: tapline)
endforeach

test_sources += files(
  'gatord.c',
  'guest.c',
  'library.c',
  'observer.c',
  'plain_counters.c',
  'plain_session.c',
  'plain_spans.c',
  'puppeteer.c',
  'recorded.c',
)
