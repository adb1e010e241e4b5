# Pages that are written by hand, each from NAME.SECTION.scd.
written_pages = ['libsps.3']

foreach page : written_pages
  custom_target(
    page,
    input: page + '.scd',
    output: page,
    command: scdoc,
    feed: true,
    capture: true,
    install: true,
    install_dir: get_option('mandir') / 'man' + page.split('.')[-1],
  )
endforeach
