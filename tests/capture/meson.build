test_sources += files('describe.c', 'script.c', 'script_random.c', 'tap_file.c', 'walking.c')
