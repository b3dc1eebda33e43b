project(
  'tapline',
  'c',
  version: '0.1.0',
  license: 'Apache-2.0',
  meson_version: '>= 1.0',
  default_options: ['c_std=gnu17', 'warning_level=2', 'optimization=2', 'debug=true'],
)

cc = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE',
  '-DTL_VERSION="@0@"'.format(meson.project_version()),
  '-fwrapv', # times come from outside, and overflow must give a wrong number and nothing worse
  '-Wconversion',
  '-Wformat=2',
  '-Wmissing-prototypes',
  '-Wshadow',
  '-Wvla',
  '-Wno-missing-field-initializers', # leaving fields zero is the idiom here
  '-Wno-missing-braces',
  language: 'c',
)
if get_option('fuzz')
  add_project_arguments('-fsanitize=fuzzer-no-link', '-fno-sanitize-recover=all', language: 'c')
endif

root = include_directories('.')
threads = dependency('threads')
libm = cc.find_library('m')
glib = dependency('glib-2.0', version: '>= 2.72', include_type: 'system')
jansson = dependency('jansson', include_type: 'system')
libsystemd = dependency('libsystemd')
libuv = dependency('libuv', include_type: 'system')
protobuf_c = dependency('libprotobuf-c', include_type: 'system')
zlib = dependency('zlib')
zstd = dependency('libzstd')

protoc_c = [
  find_program('protoc-c'),
  '--proto_path=@SOURCE_ROOT@',
  '--c_out=@BUILD_ROOT@',
  '@INPUT@',
]

subdir('common')
subdir('protocol')
subdir('client')
subdir('capture')
subdir('analysis')
subdir('daemon')
subdir('cli')

# Side by side, here as when installed: tapline looks for taplined next to itself.
taplined = executable('taplined', 'daemon/main.c', dependencies: daemon, install: true)
tapline_cli = executable('tapline', 'cli/main.c', dependencies: cli, install: true)

subdir('systemd')
subdir('examples')
subdir('bench')
subdir('tests')
