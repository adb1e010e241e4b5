// What the sources know of the architecture that sps was built for.
#pragma once

#include <asm/perf_regs.h>
#include <elf.h>
#include <stdint.h>

#define REGISTER_BIT(number) (UINT64_C(1) << (number))

#if defined(__x86_64__)
#define HOST_MACHINE EM_X86_64
/** It holds a system call's first argument in 64-bit code; in vfork(), the return address. */
#define REGISTER_ARGUMENT PERF_REG_X86_DI
#define REGISTER_SP PERF_REG_X86_SP
#define REGISTER_IP PERF_REG_X86_IP
/** ax to ip, and r8 to r15. */
#define SAMPLED_REGISTERS ((REGISTER_BIT(REGISTER_IP + 1) - 1) | UINT64_C(0xff) << PERF_REG_X86_R8)
#else
#error "sps runs on x86-64 only"
#endif
