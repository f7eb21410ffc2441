install_man('semel.1')

configure_file(
  input: 'semel.service.in',
  output: 'semel.service',
  configuration: {'bindir': get_option('prefix') / get_option('bindir')},
  install_dir: 'lib/systemd/system',
)
