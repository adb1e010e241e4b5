#include "symbols/disassemble.h"

#include <capstone/capstone.h>
#include <dlfcn.h>

#include "base/alloc.h"
#include "symbols/symbolizer.h"

enum {
    MOST_INSTRUCTIONS_PAST_LAST = 24
};
#define MOST_BYTES MIB

/** Loaded on first use: its relocations alone would double the start-up time of every command. */
static struct {
    __typeof__(cs_open) *cs_open;
    __typeof__(cs_malloc) *cs_malloc;
    __typeof__(cs_disasm_iter) *cs_disasm_iter;
    __typeof__(cs_free) *cs_free;
    __typeof__(cs_close) *cs_close;
} capstone;

static const struct {
    uint16_t machine;
    cs_arch arch;
    cs_mode mode;
} machines[] = {
    { EM_X86_64, CS_ARCH_X86, CS_MODE_64 },
    { EM_386, CS_ARCH_X86, CS_MODE_32 },
    { EM_AARCH64, CS_ARCH_ARM64, CS_MODE_ARM },
};

struct decoder {
    csh handle;
    cs_insn *instruction;
    struct module *module;
    struct symbolizer *symbolizer;
    struct source_places places;
};

static struct error *load_capstone(void)
{
    if (capstone.cs_close)
        return NULL;
    SCOPED(free_guard) char *name = xasprintf("libcapstone.so.%d", CS_API_MAJOR);
    void *library = dlopen(name, RTLD_NOW);
#define LOAD(function) (capstone.function = dlsym(library, #function))
    if (library && LOAD(cs_open) && LOAD(cs_malloc) && LOAD(cs_disasm_iter) && LOAD(cs_free) &&
        LOAD(cs_close))
        return NULL;
    return error_advise(error_create("cannot disassemble: %s", dlerror()), "Install capstone.");
}

static struct error *decoder_init(struct decoder *decoder, const char *path, const char *build_id)
{
    struct elf_file *file;
    struct error *error = elf_file_open(path, &file);
    if (error)
        return error_advise(error_prefix(error, "the binary is missing"),
                            "Put the file that was recorded back in its place.");
    struct build_id wanted = build_id_from_hex(build_id);
    decoder->module = module_create(path, "", &wanted, file, NULL);
    if (wanted.size && !build_id_equal(&wanted, &file->build_id))
        return error_advise(
            error_create("%s has changed since the recording: its build id differs", path),
            "Record again.");
    if ((error = load_capstone()))
        return error;

    for (size_t i = 0; i < ARRAY_SIZE(machines); i++) {
        if (machines[i].machine == file->machine &&
            capstone.cs_open(machines[i].arch, machines[i].mode, &decoder->handle) == CS_ERR_OK) {
            decoder->instruction = allocated(capstone.cs_malloc(decoder->handle));
            decoder->symbolizer = symbolizer_create(decoder->module, false);
            return NULL;
        }
    }
    return error_create("cannot disassemble code for the machine of %s", path);
}

static void decoder_deinit(struct decoder *decoder)
{
    if (decoder->instruction) {
        capstone.cs_free(decoder->instruction, 1);
        capstone.cs_close(&decoder->handle);
    }
    symbolizer_destroy(decoder->symbolizer);
    module_destroy(decoder->module);
    vector_deinit(&decoder->places);
}

static const char *callee_name(struct decoder *decoder)
{
    const cs_insn *instruction = decoder->instruction;
    if (strcmp(instruction->mnemonic, "call") != 0 && strcmp(instruction->mnemonic, "bl") != 0)
        return "";
    char *end;
    uint64_t target = strtoull(instruction->op_str + (instruction->op_str[0] == '#'), &end, 0);
    if (*end)
        return "";
    symbolizer_lookup(decoder->symbolizer, target, target, &decoder->places);
    return decoder->places.count ? decoder->places.items->function : "";
}

static bool ends_flow(const cs_insn *instruction)
{
    static const char *const mnemonics[] = { "ret", "jmp", "b", "br", "ud2", "hlt" };
    for (size_t i = 0; i < ARRAY_SIZE(mnemonics); i++)
        if (strcmp(instruction->mnemonic, mnemonics[i]) == 0)
            return true;
    return false;
}

struct error *disassemble(const char *path, const char *build_id, uint64_t first_svma,
                          uint64_t last_svma,
                          void (*visit)(uint64_t svma, size_t size, const char *text,
                                        const char *callee, void *context),
                          void *context)
{
    if (last_svma - first_svma > MOST_BYTES)
        return error_create("the function is too long to disassemble: more than 1 MiB");
    SCOPED(decoder_deinit) struct decoder decoder = { 0 };
    struct error *error = decoder_init(&decoder, path, build_id);
    if (error)
        return error;

    struct span code = elf_file_bytes_at(decoder.module->file, first_svma);
    uint64_t svma = first_svma;
    cs_insn *instruction = decoder.instruction;
    for (int past = 0; past<MOST_INSTRUCTIONS_PAST_LAST; past += svma> last_svma) {
        // After bytes that it doesn't know, any further instruction would be a guess.
        if (!capstone.cs_disasm_iter(decoder.handle, &code.data, &code.size, &svma, instruction))
            return svma > last_svma ? NULL
                                    : error_create("capstone does not know the instruction at %llx",
                                                   (unsigned long long)svma);
        SCOPED(free_guard)
        char *text = *instruction->op_str
                         ? xasprintf("%-7s %s", instruction->mnemonic, instruction->op_str)
                         : xstrdup(instruction->mnemonic);
        visit(instruction->address, instruction->size, text, callee_name(&decoder), context);
        if (svma > last_svma && ends_flow(instruction))
            break;
    }
    return NULL;
}
