install_data(
  'event_loop.c',
  'interpreter.c',
  install_dir: get_option('datadir') / 'doc/sps/examples',
)
