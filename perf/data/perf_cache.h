// Where `perf record` keeps copies of the binaries that it has seen.
#pragma once

/** `buildid.dir` of perf-config(1), or else ~/.debug. The caller frees it. */
char *perf_cache_folder(void);
