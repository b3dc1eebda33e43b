test_sources += files('builder.c', 'export.c', 'grouping.c', 'import.c', 'reading.c')
