test_sources += files('collectors.c', 'in_chromium.c', 'page_file.c', 'pages.c')
