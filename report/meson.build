# Made at set-up, so that the lint finds the header in a folder where nothing is built yet.
pprof_messages = []
foreach suffix : ['h', 'c']
  pprof_messages += configure_file(
    input: 'export/pprof.proto',
    output: 'pprof.pb-c.' + suffix,
    command: [
      find_program('protoc-c', native: true),
      '--proto_path=' + meson.current_source_dir() / 'export',
      '--c_out=' + meson.current_build_dir(),
      '@INPUT@',
    ],
  )
endforeach

subdir('page')

# Its archive has a name of its own, which pkg-config doesn't tell.
yajl = dependency('yajl')
yajl_archive = cc.find_library('yajl_s', required: false, static: true)
if prefers_archives and yajl_archive.found() and yajl.get_variable('prefix') == system_prefix
  yajl = [yajl.partial_dependency(compile_args: true), yajl_archive]
endif

report_needs = [
  profile,
  libraries['libdeflate'],
  libraries['libprotobuf-c'],
  yajl,
]
report = declare_dependency(
  link_with: static_library(
    'report',
    'actors/commands.c',
    'actors/processes.c',
    'actors/rows.c',
    'actors/threads.c',
    'annotation.c',
    'chain.c',
    'diff.c',
    'diff_json.c',
    'dump.c',
    'export/compact_json.c',
    'export/firefox.c',
    'export/firefox_tables.c',
    'export/folded.c',
    'export/formats.c',
    'export/pprof.c',
    'export/pprof_rows.c',
    'export/selection.c',
    'export/slice_printer.c',
    'export/speedscope.c',
    'export/trace_json.c',
    'export/trace_slices.c',
    'flat/flat.c',
    'flat/side_by_side.c',
    'folded.c',
    'header.c',
    'highlights.c',
    'info.c',
    'info_json.c',
    'json.c',
    'json_table.c',
    'lines.c',
    'live.c',
    'locks.c',
    'markers.c',
    'modules.c',
    'sequence.c',
    'summary.c',
    'table.c',
    'totals.c',
    'tree.c',
    page_sources,
    pprof_messages,
    dependencies: report_needs,
  ),
  dependencies: report_needs,
)
