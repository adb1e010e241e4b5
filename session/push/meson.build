# Only its header is needed: the library is loaded on request.
curl = dependency('libcurl', version: '>=7.66', required: get_option('push'))

push_needs = [
  report,
  cc.find_library('dl', required: false),
  curl.partial_dependency(compile_args: true, includes: true),
  libraries['libdeflate'],
]
push = declare_dependency(
  link_with: static_library(
    'push',
    'credentials.c',
    'pusher.c',
    'pyroscope.c',
    curl.found() ? 'http.c' : 'http_absent.c',
    dependencies: push_needs,
  ),
  dependencies: push_needs,
)
