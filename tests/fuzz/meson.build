test_sources += files('found_in_files.c', 'found_in_peers.c')

# Every build compiles the harnesses, so that they keep up with what they call.
fuzz_dependencies = [analysis, daemon]
fuzz_support = static_library(
  'fuzz_support',
  'mutate.c',
  'scratch.c',
  'sink.c',
  'uses.c',
  dependencies: fuzz_dependencies,
)

foreach name : ['agent', 'control', 'json', 'pipe', 'rings', 'tap', 'xspace']
  harness = static_library(f'fuzz_@name@', f'@name@.c', dependencies: fuzz_dependencies)
  if get_option('fuzz')
    executable(
      name,
      link_whole: harness,
      link_with: [fuzz_support, libtapline.get_static_lib()],
      link_args: '-fsanitize=fuzzer',
      dependencies: fuzz_dependencies,
    )
  endif
endforeach

executable(
  'make_seeds',
  'make_seeds.c',
  '../capture/script.c',
  '../capture/script_random.c',
  '../xspace/builder.c',
  dependencies: [fuzz_dependencies, support],
)
