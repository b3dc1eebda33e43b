test_sources += files('run.c')
