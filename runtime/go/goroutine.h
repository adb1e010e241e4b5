// Finds the stack of the goroutine that a thread has left, to run C or a part of Go's runtime.
#pragma once

#include "source/live/reach.h"

gatherer gather_goroutine;
