test_sources += files('answers.c', 'command.c', 'fixture.c', 'plans.c', 'tables.c')
