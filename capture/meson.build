catalog_proto = custom_target(
  input: 'catalog.proto',
  output: ['catalog.pb-c.c', 'catalog.pb-c.h'],
  command: protoc_c,
)

capture_dependencies = [common, glib, jansson, libm, protobuf_c, zlib, zstd]
capture_lib = static_library(
  'capture',
  catalog_proto,
  'args.c',
  'catalog.c',
  'error.c',
  'filter.c',
  'formats/importer.c',
  'formats/perfetto.c',
  'formats/xspace_group.c',
  'formats/xspace_import.c',
  'formats/xspace_model.c',
  'formats/xspace_parse.c',
  'formats/xspace_steps.c',
  'index.c',
  'printable.c',
  'source.c',
  'step_marker.c',
  'tap_block.c',
  'tap_decoder.c',
  'tap_encoder.c',
  'tap_reader.c',
  'tap_samples.c',
  'tap_writer.c',
  'walk.c',
  dependencies: capture_dependencies,
)
capture = declare_dependency(
  link_with: capture_lib,
  sources: catalog_proto[1],
  dependencies: capture_dependencies,
)
