// To load libm would put off the start of every recording.
#pragma once

#include "base/macros.h"

/** By Newton's method. */
static inline double square_root(double square)
{
    double root = MAX(square, 1);
    for (double next; square > 0 && (next = (root + square / root) / 2) < root;)
        root = next;
    return square > 0 ? root : 0;
}
