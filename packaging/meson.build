install_man('semel.1', 'semel-admin.1')

configure_file(
  input: 'semel.service.in',
  output: 'semel.service',
  configuration: {'bindir': get_option('prefix') / get_option('bindir')},
  install_dir: 'lib/systemd/system',
)

install_data('semel-admin', install_dir: get_option('bindir'), install_mode: 'rwxr-xr-x')
install_data('../docker/alerts.yaml', 'dashboard.json', install_dir: get_option('datadir') / 'semel')

if meson.can_run_host_binaries() and get_option('b_sanitize') == 'none'
  foreach shell, place : {
    'bash': ['semel.bash', 'bash-completion/completions'],
    'zsh': ['_semel', 'zsh/site-functions'],
  }
    custom_target(
      output: place[0],
      command: [semel, 'completion', shell],
      capture: true,
      install: true,
      install_dir: get_option('datadir') / place[1],
    )
  endforeach
endif
