executable('puppet', 'puppet.c', 'puppet_stunts.c', include_directories: root, dependencies: tapline)

test_sources += files('puppeteer.c')
