foreach name : ['event_loop', 'interpreter']
  install_data(name + '.c', install_dir: get_option('datadir') / 'doc/sps/examples')
  executable(
    name,
    name + '.c',
    include_directories: [top, '../libsps'],
    link_with: libsps.get_shared_lib(),
    build_by_default: false,
  )
endforeach
