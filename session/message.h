// How an error reaches the user.
#pragma once

#include "base/error.h"

/** Prints the cause and the advice on standard error, as inert text, and destroys `error`. */
void error_print(struct error *error);
