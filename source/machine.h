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
#define REGISTER_SECOND_ARGUMENT PERF_REG_X86_SI
#define REGISTER_CALL_NUMBER PERF_REG_X86_AX
#define REGISTER_SP PERF_REG_X86_SP
#define REGISTER_IP PERF_REG_X86_IP
/** ax to ip, and r8 to r15. */
#define SAMPLED_REGISTERS ((REGISTER_BIT(REGISTER_IP + 1) - 1) | UINT64_C(0xff) << PERF_REG_X86_R8)
#define SYSTEM_CALL_INSTRUCTION                                                                    \
    {                                                                                              \
        0x0f, 0x05                                                                                 \
    }
#define INSTRUCTION_ALIGNMENT 1
/** The `bp_len` that the kernel wants for an instruction. */
#define BREAKPOINT_BYTES 8
#elif defined(__aarch64__)
#define HOST_MACHINE EM_AARCH64
/** It holds a system call's first argument. */
#define REGISTER_ARGUMENT PERF_REG_ARM64_X0
#define REGISTER_SECOND_ARGUMENT PERF_REG_ARM64_X1
#define REGISTER_CALL_NUMBER PERF_REG_ARM64_X8
#define REGISTER_SP PERF_REG_ARM64_SP
#define REGISTER_IP PERF_REG_ARM64_PC
/** x0 to x30, sp and pc. */
#define SAMPLED_REGISTERS (REGISTER_BIT(REGISTER_IP + 1) - 1)
#define SYSTEM_CALL_INSTRUCTION                                                                    \
    {                                                                                              \
        0x01, 0x00, 0x00, 0xd4                                                                     \
    }
#define INSTRUCTION_ALIGNMENT 4
#define BREAKPOINT_BYTES 4
#else
#error "sps runs on x86-64 and AArch64 only"
#endif
