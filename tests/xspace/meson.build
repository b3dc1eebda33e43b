test_sources += files('builder.c')
