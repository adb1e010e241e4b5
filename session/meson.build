session_needs = [record, perf]
session = declare_dependency(
  link_with: static_library(
    'session',
    'flight.c',
    'folded_import.c',
    'folded_line.c',
    'forgetting.c',
    'import.c',
    'launch.c',
    'live.c',
    'own_usage.c',
    'relay.c',
    'session.c',
    'trace_session.c',
    'witness.c',
    dependencies: session_needs,
  ),
  dependencies: session_needs,
)
