test_sources += files('command.c', 'method.c', 'synthetic.c', 'top.c', 'top_screen.c')
