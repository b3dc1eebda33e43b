test_sources += files('command.c', 'round_trips.c', 'samples.c', 'trace_processor.c')
