// Frames of many shapes: recursive, variable in size, realigned, variadic, and left by a tail
// call, a jump table or a call that never returns.
#include <alloca.h>
#include <stdarg.h>
#include <stdlib.h>

#include "stepped.h"

#define SHAPE static __attribute__((noinline)) long

SHAPE dispatch(long n);

SHAPE fibonacci(long n)
{
    return n < 2 ? n : fibonacci(n - 1) + 3 * fibonacci(n - 2);
}

SHAPE variable(long n)
{
    char *bytes = alloca(16 * n + 1);
    USE(bytes);
    return dispatch(n - 1) + (n > 3 ? fibonacci(2) : 0);
}

SHAPE realigned(long n)
{
    _Alignas(64) char fixed[64];
    char sized[n + 1];
    USE(fixed);
    USE(sized);
    return dispatch(n - 1) + 1;
}

/** Its untouched array holds the return addresses of earlier calls. */
SHAPE stale(long n)
{
    char untouched[700];
    USE(untouched);
    return dispatch(n - 1) * n;
}

SHAPE variadic(int count, ...)
{
    va_list arguments;
    va_start(arguments, count);
    long sum = 0;
    while (count--)
        sum += va_arg(arguments, long);
    va_end(arguments);
    return dispatch(sum) + 1;
}

static int compare(const void *a, const void *b)
{
    return (int)(fibonacci(*(const long *)a % 3) - *(const long *)b);
}

SHAPE called_back(long n)
{
    long numbers[] = { n, 2, 1 };
    qsort(numbers, 3, sizeof *numbers, compare);
    return dispatch(n - 1) + numbers[0];
}

static long (*volatile indirect)(long) = stale;

SHAPE dispatch(long n)
{
    if (n <= 0)
        return fibonacci(4);
    switch (n % 7) {
    case 0:
        return variable(n);
    case 1:
        return realigned(n) + n;
    case 2:
        return indirect(n);
    case 3:
        return variadic(8, n, -1L, 0L, 0L, 0L, 0L, 0L, 0L) - n;
    case 4:
        return called_back(n);
    case 5:
        return indirect(n) ^ n;
    default:
        return fibonacci(5) + stale(n);
    }
}

static __attribute__((noinline, noreturn)) void finish(void)
{
    USE(dispatch(8));
    exit(0);
}

int main(void)
{
    accept_interruptions();
    for (long n = 0; n < 22; n++)
        USE(dispatch(n));
    finish();
}
