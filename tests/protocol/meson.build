test_sources += files('codecs.c', 'common.c', 'directory.c', 'rings.c', 'states.c', 'streams.c')
