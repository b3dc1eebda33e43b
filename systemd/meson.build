# These go below the prefix: systemd looks in /usr/local/lib as it does in /usr/lib.
foreach scope : ['system', 'user']
  units = 'lib/systemd' / scope
  service = configure_file(
    input: scope + '.service.in',
    output: scope + '.service',
    configuration: {'BINDIR': get_option('prefix') / get_option('bindir')},
  )
  install_data(
    service,
    scope + '.socket',
    rename: ['taplined.service', 'taplined.socket'],
    install_dir: units,
  )
endforeach

install_data('sysusers.conf', rename: 'tapline.conf', install_dir: 'lib/sysusers.d')
