// QEMU is driven through its stub for GDB's remote protocol.
#include "tests/unwind/emulator.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "base/alloc.h"
#include "base/text.h"
#include "tests/support/shell.h"

#define SOCKET_NAME "stub"
#define MAX_PACKET_SIZE 4096
/** The protocol has its own numbers for signals. */
#define CONTINUE_WITH_SIGURG "C10"
/** Where QEMU has the program's address 0. */
#define GUEST_BASE UINT64_C(0x1000000000)

#define INSTRUCTION_SIZE 4
#define SYSTEM_CALL 0xd4000001
#define RT_SIGRETURN 139

enum {
    CALL_NUMBER = 8,
    LINK = 30,
    PC = 32
};

/** Returns the answer, which is valid until the next. */
static const char *ask(struct emulator *emulator, const char *question)
{
    static char packet[MAX_PACKET_SIZE];
    uint8_t sum = 0;
    for (const char *next = question; *next; next++)
        sum += (uint8_t)*next;
    // The plus acknowledges the last answer.
    int size = snprintf(packet, sizeof packet, "+$%s#%02x", question, sum);
    assert_int_equal(send(fileno(emulator->stub), packet, (size_t)size, MSG_NOSIGNAL), size);
    if (fscanf(emulator->stub, "+$%4095[^#]#%*2c", packet) != 1)
        FAIL("QEMU has no answer to %s", question);
    return packet;
}

static void read_registers(struct emulator *emulator)
{
    const char *digits = ask(emulator, "g");
    for (size_t column = 0; column <= PC; column++) {
        char word[17] = "";
        memcpy(word, digits + 16 * column, 16);
        emulator->registers.values[column] = __builtin_bswap64(strtoull(word, NULL, 16));
    }
    emulator->registers.known = (UINT64_C(2) << PC) - 1;
}

/** Returns false if the program has exited. */
static bool resume(struct emulator *emulator, const char *how)
{
    const char *stop = ask(emulator, how);
    if (strcmp(stop, "W00") == 0)
        return false;
    if (!starts_with(stop, "T05") && !starts_with(stop, "S05"))
        FAIL("the program has stopped with %s", stop);
    read_registers(emulator);
    return true;
}

static bool run_to(struct emulator *emulator, uint64_t avma, const char *how)
{
    assert_string_equal(ask(emulator, textf("Z0,%" PRIx64 ",4", avma)), "OK");
    if (!resume(emulator, how))
        return false;
    assert_string_equal(ask(emulator, textf("z0,%" PRIx64 ",4", avma)), "OK");
    assert_int_equal(emulator->registers.values[PC], avma);
    return true;
}

static void release_emulator(void *resource)
{
    struct emulator *emulator = resource;
    fclose(emulator->stub);
    fd_guard(&emulator->memory_fd);
    vector_deinit(&emulator->callers);
    free(emulator);
}

struct emulator *emulator_start(void)
{
    // QEMU's own algorithm signs pointers many times as fast as the architected one.
    const struct job *qemu = job_start(
        "exec env -i qemu-aarch64 -cpu max,pauth-impdef=on -B %#" PRIx64 " -g " SOCKET_NAME " app",
        GUEST_BASE);
    struct emulator *emulator = xcalloc(1, sizeof *emulator);
    emulator->stub = fdopen(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), "r");
    emulator->memory_fd = -1;
    keep(emulator, release_emulator);
    struct sockaddr_un address = { AF_UNIX, SOCKET_NAME };
    wait_until(connect(fileno(emulator->stub), (struct sockaddr *)&address, sizeof address) == 0);
    emulator->memory_fd = open(textf("/proc/%d/mem", qemu->pid), O_RDONLY | O_CLOEXEC);
    read_registers(emulator);
    return emulator;
}

struct span emulator_read(const struct emulator *emulator, uint64_t avma, void *buffer, size_t size)
{
    ssize_t got = pread(emulator->memory_fd, buffer, size, (off_t)(GUEST_BASE + avma));
    assert_return_code(got, errno);
    return (struct span){ buffer, (size_t)got };
}

static uint64_t pop_caller(struct emulator *emulator)
{
    assert_true(emulator->callers.count > 0);
    return emulator->callers.items[--emulator->callers.count].avma;
}

/** A single step would run the instruction after the system call too. */
static bool call_kernel(struct emulator *emulator)
{
    const uint64_t *values = emulator->registers.values;
    emulator->called_kernel = values[CALL_NUMBER] != RT_SIGRETURN;
    if (emulator->called_kernel)
        return run_to(emulator, values[PC] + INSTRUCTION_SIZE, "c");
    emulator->in_handler = false;
    return run_to(emulator, pop_caller(emulator), "c");
}

bool emulator_step(struct emulator *emulator)
{
    uint64_t pc = emulator->registers.values[PC];
    uint32_t instruction;
    emulator_read(emulator, pc, &instruction, sizeof instruction);
    if (instruction == SYSTEM_CALL)
        return call_kernel(emulator);
    emulator->called_kernel = false;
    assert_true(resume(emulator, "s"));
    if (instruction >> 26 == 0x25 || instruction >> 10 == 0xd63f0000 >> 10) // bl, blr
        vector_push(&emulator->callers, { pc + INSTRUCTION_SIZE, .has_called = true });
    else if (instruction >> 16 == 0xd65f) // ret, retaa
        assert_int_equal(pop_caller(emulator), emulator->registers.values[PC]);
    return true;
}

void emulator_finish_call(struct emulator *emulator)
{
    assert_true(run_to(emulator, pop_caller(emulator), "c"));
}

void emulator_interrupt(struct emulator *emulator, uint64_t handler)
{
    vector_push(&emulator->callers, { emulator->registers.values[PC], .has_called = false });
    assert_true(run_to(emulator, handler, CONTINUE_WITH_SIGURG));
    emulator->trampoline = emulator->registers.values[LINK];
    vector_push(&emulator->callers, { emulator->trampoline, .has_called = false });
    emulator->called_kernel = false;
    emulator->in_handler = true;
}
