// sps cfi
#include <errno.h>
#include <inttypes.h>

#include "base/alloc.h"
#include "cli/commands/commands.h"
#include "cli/program.h"
#include "unwind/arch.h"
#include "unwind/module_cfi.h"

struct settings {
    bool stats;
    bool json;
};

static void print_expression(struct span expression)
{
    fputs("expression", stdout);
    for (size_t i = 0; i < expression.size; i++)
        printf("%c%02x", i ? ' ' : '(', expression.data[i]);
    fputs(expression.size ? ")" : "()", stdout);
}

static const char *register_name(const struct arch *arch, int64_t column)
{
    return column >= 0 && column <= arch->pc ? arch->register_names[column] : "another";
}

static void print_column(const struct arch *arch, const struct lul_row *row,
                         struct lul_column column)
{
    bool is_in_memory = column.place == LUL_AT_OFFSET || column.place == LUL_AT_EXPRESSION;
    fputs(is_in_memory ? "[" : "", stdout);
    if (column.place == LUL_UNDEFINED)
        fputs("undefined", stdout);
    else if (column.place == LUL_IN_REGISTER)
        fputs(register_name(arch, column.operand), stdout);
    else if (column.place == LUL_AT_OFFSET || column.place == LUL_IS_OFFSET)
        printf("cfa%+d", column.operand);
    else
        print_expression(row->expressions[column.operand]);
    fputs(is_in_memory ? "]" : "", stdout);
}

static void print_row(const struct arch *arch, const struct lul_row *row)
{
    const struct lul_rule *rule = row->rule;
    printf("0x%" PRIx64 "..0x%" PRIx64 "  cfa=", row->svmas.start, row->svmas.end);
    if (rule->cfa_expression)
        print_expression(row->expressions[rule->cfa_expression]);
    else
        printf("%s%+" PRId32, register_name(arch, rule->cfa_register), rule->cfa_offset);
    for (int column = 0; column <= arch->pc; column++) {
        if (rule->columns[column].place == LUL_SAME)
            continue;
        printf("  %s=", register_name(arch, column));
        print_column(arch, row, rule->columns[column]);
    }
    fputs(rule->return_is_signed ? "  (signed)" : "", stdout);
    puts(rule->is_signal_frame ? "  (signal frame)" : "");
}

static struct error *show_rule(struct module_cfi *cfi, const struct arch *arch, uint64_t svma)
{
    struct lul_row row;
    enum lul_status status = module_cfi_find(cfi, svma, &row);
    if (status == LUL_DAMAGED)
        return error_advise(error_create("the unwind rule for 0x%" PRIx64 " in %s is damaged", svma,
                                         cfi->module->path),
                            "Install or build the file again.");
    if (status == LUL_UNCOVERED)
        return error_advise(
            error_create("%s has no unwind rule for 0x%" PRIx64, cfi->module->path, svma),
            "Give an address as nm and objdump show it, not as a process sees it.");
    printf("function at 0x%" PRIx64 "\n", row.function_svma);
    print_row(arch, &row);
    return NULL;
}

static struct error *show_stats(struct module_cfi *cfi, bool as_json)
{
    size_t section_bytes = 0;
    for (enum cfi_source source = 0; source < CFI_SOURCE_COUNT; source++) {
        struct lul_table *table = module_cfi_table(cfi, source);
        if (table)
            lul_table_compile_all(table);
        section_bytes += cfi->sources[source].section_size;
    }
    if (!section_bytes)
        return error_advise(
            error_create("%s has neither .eh_frame nor .debug_frame", cfi->module->path),
            "Build it with -fasynchronous-unwind-tables.");
    struct lul_stats stats = module_cfi_stats(cfi);
    printf(as_json ? "{\"section_bytes\": %zu, \"fdes\": %zu, \"rows\": %zu, \"rules\": %zu, "
                     "\"memory_bytes\": %zu}\n"
                   : "section_bytes  %zu\nfdes           %zu\nrows           %zu\nrules          "
                     "%zu\nmemory_bytes   %zu\n",
           section_bytes, stats.fdes, stats.rows, stats.rules, stats.memory_bytes);
    return NULL;
}

/** The section headers come last. A debug file has them, and lacks its segments' bytes. */
static bool is_cut_short(const struct elf_file *file)
{
    vector_for_each (segment, &file->segments)
        if (segment->bytes.size < segment->file_size)
            return !file->sections.count;
    return !file->segments.count && !file->sections.count;
}

/** `svma` is NULL for the statistics. */
static struct error *inspect(const char *path, const uint64_t *svma, bool as_json)
{
    struct elf_file *file;
    struct error *error = elf_file_open(path, &file);
    if (error)
        return error_advise(error, "Name a program or a shared library.");
    SCOPED(module_guard) struct module *module = module_create(path, "", NULL, file, NULL);
    if (is_cut_short(file))
        return error_advise(error_create("%s is cut short", path), "Copy or build it again.");
    const struct arch *arch = arch_find(file->machine, file->address_size);
    if (!arch)
        return error_advise(error_create("%s is for another architecture", path),
                            "sps unwinds x86-64, i386 and AArch64 code.");
    SCOPED(module_cfi_deinit) struct module_cfi cfi = { .module = module };
    return svma ? show_rule(&cfi, arch, *svma) : show_stats(&cfi, as_json);
}

static uint64_t parse_address(const char *text)
{
    char *end;
    errno = 0;
    uint64_t address = strtoull(text, &end, 16);
    if (errno || end == text || *end || strchr(text, '-'))
        command_misused(&cfi_command, error_create("'%s' is not an address in hexadecimal", text));
    return address;
}

static int run(int argc, char **argv)
{
    struct settings settings = { 0 };
    char **operands = command_parse(&cfi_command, argc, argv, &settings);
    if (!operands[0] || (operands[1] && operands[2]))
        command_misused(&cfi_command, error_create("name one file, and at most one address"));
    if (operands[1] && (settings.stats || settings.json))
        command_misused(&cfi_command, error_create("--stats and --json take no address"));
    uint64_t svma = operands[1] ? parse_address(operands[1]) : 0;
    struct error *error = inspect(operands[0], operands[1] ? &svma : NULL, settings.json);
    return error ? fail_with(error, EXIT_FAILURE) : EXIT_SUCCESS;
}

static const struct option_spec options[] = {
    { "stats", 0, NULL, "compile every function, and print sizes (the default without an address)",
      option_flag, offsetof(struct settings, stats) },
    { "json", 0, NULL, "print those as JSON", option_flag, offsetof(struct settings, json) },
    { 0 },
};

const struct command cfi_command = {
    .name = "cfi",
    .summary = "show the unwind rules of a program or library",
    .usage = "FILE ADDRESS\nFILE --stats [--json]",
    .description = "Prints the rule by which sps finds the caller at an address, which is in\n"
                   "hexadecimal as nm and objdump show it. CFA is the stack pointer before the\n"
                   "call, and brackets mean the word in memory at that place.",
    .groups = (const struct option_group[]){ { "Options", options, 0 }, { 0 } },
    .examples =
        (const struct example[]){
            { "sps cfi ./app 0x1139", "the rule at an address" },
            { "sps cfi ./app --stats --json", "how large its compiled rules are" },
            { 0 },
        },
    .run = run,
};
