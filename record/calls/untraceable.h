// Why a trace has no calls.
#pragma once

#include "base/error.h"

/** Why `program` can't have had any call traced, as far as its file tells; else NULL. */
MUST_CHECK struct error *explain_untraceable(const char *program);
