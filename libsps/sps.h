/*
 * What a C11 or C++ program can tell the profiler sps. See libsps(3).
 *
 * Defining SPS_DISABLE turns all of it into nothing.
 */
#ifndef SPS_H
#define SPS_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define SPS_API __attribute__((visibility("default")))

#ifndef SPS_DISABLE

/** That of the library, such as "0.1.0". */
SPS_API const char *sps_version(void);

#else

#define sps_version() ""

#endif

#ifdef __cplusplus
}
#endif

#endif
