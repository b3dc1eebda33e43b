# This part goes into the agent too, so it needs libc alone.
protocol_lib = static_library(
  'protocol',
  'agent_state.c',
  'counters.c',
  'directory.c',
  'handshake.c',
  'packet.c',
  'ring_log.c',
  'ring_reader.c',
  'server_state.c',
  'timeline.c',
  dependencies: common,
  gnu_symbol_visibility: 'hidden',
)
protocol = declare_dependency(link_with: protocol_lib, dependencies: common)

control_proto = custom_target(
  input: 'control.proto',
  output: ['control.pb-c.c', 'control.pb-c.h'],
  command: protoc_c,
)
control_lib = static_library(
  'control',
  control_proto,
  'control.c',
  dependencies: [common, protobuf_c],
)
control = declare_dependency(
  link_with: control_lib,
  sources: control_proto[1],
  dependencies: [common, protobuf_c],
)
