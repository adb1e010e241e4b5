#include "record/waits/wakers.h"

#include <linux/futex.h>
#include <sys/syscall.h>

#include "source/machine.h"
#include "source/system/system.h"
#include "symbols/module_symbols.h"

#define LONGEST_FUNCTION 1024

static struct symbol find_function(struct module *module, const char *name)
{
    struct symbol symbol = { 0 };
    vector_for_each (table, &module_symbols(module)->tables)
        symbol = symbol.name ? symbol : symbol_table_find_named(*table, name);
    return symbol;
}

/** Bytes that only look like such an instruction do no harm: no thread ever stops there. */
static struct breakpoint_wish find_system_calls(pid_t tid, uint64_t avma, uint64_t size)
{
    static const uint8_t call[] = SYSTEM_CALL_INSTRUCTION;
    struct breakpoint_wish wish = { 0 };
    uint8_t code[LONGEST_FUNCTION];
    size = size <= sizeof code ? system_read_memory(tid, avma, code, size) : 0;
    for (size_t at = 0; at + sizeof call <= size; at += INSTRUCTION_ALIGNMENT) {
        if (memcmp(code + at, call, sizeof call) != 0)
            continue;
        if (wish.count == MOST_BREAKPOINTS)
            return (struct breakpoint_wish){ 0 };
        wish.avmas[wish.count++] = avma + at;
    }
    return wish;
}

struct breakpoint_wish find_wake_calls(const struct process *process, pid_t tid, uint64_t wait_avma,
                                       const char *function)
{
    const struct mapping *mapping = mapping_list_find(&process->mappings, wait_avma);
    if (!mapping || !mapping->module ||
        !module_table_file(process->table->modules, mapping->module))
        return (struct breakpoint_wish){ 0 };
    struct elf_symbol symbol = find_function(mapping->module->cfi.module, function).fields;
    struct breakpoint_wish wish =
        find_system_calls(tid, symbol.svma + mapping->load_bias, symbol.size);
    wish.pid = wish.count ? process->pid : 0;
    return wish;
}

uint64_t futex_woken_by(const struct sample_event *hit)
{
    uint64_t number, futex, operation;
    bool wakes = sample_register(hit, REGISTER_CALL_NUMBER, &number) && number == SYS_futex &&
                 sample_register(hit, REGISTER_ARGUMENT, &futex) &&
                 sample_register(hit, REGISTER_SECOND_ARGUMENT, &operation) &&
                 ((uint32_t)operation & (uint32_t)FUTEX_CMD_MASK) == FUTEX_WAKE;
    return wakes ? futex : 0;
}
