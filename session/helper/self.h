// The helper of a program that profiles itself. It serves one request at a time.
#pragma once

#include "session/helper/helper.h"

/** Returns when it is time to end. */
void serve_self(struct helper *helper);
