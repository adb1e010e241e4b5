// The program's end of its talk with a helper. Each of these returns a negative errno on failure.
#pragma once

#include <limits.h>

#include "libsps/helper_protocol.h"

/** The path of an `sps` that may be run. */
int sps_helper_find(char ret[PATH_MAX]);
/** Starts one for this process, which then neither waits for it nor hears of its end. */
int sps_helper_spawn(const char *mode, struct helper_address *ret);
/** Where Yama has only ancestors trace a process, makes an exception of the helper. */
void sps_helper_allow_tracing(const struct helper_address *helper);

// The rest is safe in a signal handler.

/** Returns the connection. -ECONNREFUSED means that the helper is gone. */
int sps_helper_send(const struct helper_address *helper, const struct helper_request *request);
/** Reads exactly `size` bytes. */
int sps_helper_read(int connection, void *ret, size_t size);
/** Both. Returns the connection, for the bytes of the reply; that may tell of a failure. */
int sps_helper_ask(const struct helper_address *helper, const struct helper_request *request,
                   struct helper_reply *ret);
/** Gives up on a connection after a long silence. */
void sps_helper_limit_patience(int connection);
