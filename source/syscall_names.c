#include "source/syscall_names.h"

#include "base/macros.h"

static const char *const names_32[] = {
#ifdef __x86_64__
#include "syscall_table_32.inc"
#else
    NULL,
#endif
};

static const char *const names_64[] = {
#include "syscall_table_64.inc"
};

const char *syscall_name(uint8_t address_size, uint64_t number)
{
    if (address_size == 4)
        return number < ARRAY_SIZE(names_32) ? names_32[number] : NULL;
    return number < ARRAY_SIZE(names_64) ? names_64[number] : NULL;
}
