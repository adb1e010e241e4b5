// What every test includes: cmocka, the headers that it needs first, and seeded randomness.
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/error.h"

/** Defines a cmocka test that needs no state. */
#define TEST(name) static void name(void **state __attribute__((unused)))

/** Text or items of a list that are only for one architecture. */
#ifdef __aarch64__
#define ON_AARCH64(...) __VA_ARGS__
#define ON_X86(...)
#else
#define ON_AARCH64(...)
#define ON_X86(...) __VA_ARGS__
#endif

#define assert_ok(call)                                                                            \
    do {                                                                                           \
        struct error *error_ = (call);                                                             \
        if (error_)                                                                                \
            fail_msg("%s", error_->message);                                                       \
    } while (0)

/** The next number from `seed`, below `bound`. */
static inline uint64_t random_below(uint64_t *seed, uint64_t bound)
{
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return (uint64_t)(((__uint128_t)*seed * bound) >> 64);
}
