#include "unwind/module_cfi.h"

#include "lul/index.h"
#include "module/debug_files.h"

void module_cfi_deinit(struct module_cfi *cfi)
{
    for (size_t i = 0; i < CFI_SOURCE_COUNT; i++)
        lul_table_destroy(TAKE(cfi->sources[i].table));
}

/** Sets `header_ret` to .eh_frame_hdr, or leaves it without bytes. */
static struct lul_section find_eh_frame(const struct elf_file *file, struct lul_section *header_ret)
{
    struct lul_section frames = { .address_size = file->address_size };
    const struct elf_segment *segment = elf_file_segment(file, PT_GNU_EH_FRAME);
    if (segment)
        *header_ret =
            (struct lul_section){ segment->bytes, segment->svma, file->address_size, false };

    const struct elf_section *section = elf_file_section(file, ".eh_frame");
    if (section) {
        frames.svma = section->svma;
        frames.bytes = section->stored;
    } else if (segment && (frames.svma = lul_header_section_svma(header_ret))) {
        frames.bytes = elf_file_bytes_at(file, frames.svma);
    }
    return frames;
}

static struct lul_section find_debug_frame(struct elf_file *file)
{
    struct lul_section frames = { .is_debug_frame = true };
    struct elf_section *section = file ? elf_file_section(file, ".debug_frame") : NULL;
    if (section) {
        frames.address_size = file->address_size;
        // If it is damaged, its functions count as having no CFI, which the profile tells.
        error_destroy(elf_file_section_bytes(file, section, &frames.bytes));
    }
    return frames;
}

struct lul_table *module_cfi_table(struct module_cfi *cfi, enum cfi_source source)
{
    if (cfi->sources[source].is_loaded)
        return cfi->sources[source].table;

    struct elf_file *file = cfi->module->file;
    struct lul_section section = { 0 };
    struct lul_section header = { 0 };
    if (source == CFI_DEBUG_FRAME) {
        section = find_debug_frame(file);
        if (!section.bytes.size)
            section = find_debug_frame(module_debug_file(cfi->module));
    } else if (file) {
        section = find_eh_frame(file, &header);
    }
    cfi->sources[source].is_loaded = true;
    cfi->sources[source].section_size = section.bytes.size;
    if (section.bytes.size)
        cfi->sources[source].table = lul_table_create(&section, header.bytes.size ? &header : NULL);
    return cfi->sources[source].table;
}

enum lul_status module_cfi_find(struct module_cfi *cfi, uint64_t svma, struct lul_row *ret)
{
    enum lul_status worst = LUL_UNCOVERED;
    for (enum cfi_source source = 0; source < CFI_SOURCE_COUNT; source++) {
        struct lul_table *table = module_cfi_table(cfi, source);
        enum lul_status status = table ? lul_table_find(table, svma, ret) : LUL_UNCOVERED;
        if (status == LUL_FOUND)
            return status;
        worst = MAX(worst, status);
    }
    return worst;
}

struct lul_stats module_cfi_stats(const struct module_cfi *cfi)
{
    struct lul_stats sum = { 0 };
    for (size_t i = 0; i < CFI_SOURCE_COUNT; i++) {
        if (!cfi->sources[i].table)
            continue;
        struct lul_stats stats = lul_table_stats(cfi->sources[i].table);
        sum.fdes += stats.fdes;
        sum.rows += stats.rows;
        sum.rules += stats.rules;
        sum.memory_bytes += stats.memory_bytes;
    }
    return sum;
}
