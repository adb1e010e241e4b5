// `sps --libsps-helper`, which libsps starts to record the program that it is in.
#pragma once

#include "libsps/helper_protocol.h"

/** `arguments` are those after the option. Returns the exit status. */
int helper_main(char **arguments);
