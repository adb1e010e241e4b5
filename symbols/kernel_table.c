#include "symbols/kernel_table.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <xxhash.h>

#include "base/alloc.h"
#include "base/file.h"

/** The kernel gives no sizes. An address further than this from a symbol is in code that has none.
 */
#define MAX_FUNCTION_SIZE (128 * KIB)

/** The symbols and their names follow. Another layout takes another file name. */
struct cache_header {
    uint32_t symbol_count;
    uint32_t names_size;
    uint64_t checksum;
};

void kernel_table_deinit(struct kernel_table *table)
{
    if (table->image.bytes.data) {
        file_image_deinit(&table->image);
    } else {
        vector_deinit(&table->symbols);
        vector_deinit(&table->names);
    }
}

bool kernel_table_spans(const struct kernel_table *table, uint64_t avma)
{
    return table->symbols.count && table->symbols.items->avma <= avma &&
           avma < vector_last(&table->symbols).avma;
}

const char *kernel_table_find(const struct kernel_table *table, uint64_t avma)
{
    size_t count = vector_count_up_to(&table->symbols, avma, avma);
    const struct kernel_symbol *symbol = count ? &table->symbols.items[count - 1] : NULL;
    if (!symbol || !symbol->is_code || avma - symbol->avma >= MAX_FUNCTION_SIZE)
        return NULL;
    return table->names.items + symbol->name;
}

char *kernel_table_cache_path(void)
{
    const char *cache = getenv("XDG_CACHE_HOME");
    bool is_chosen = cache && *cache == '/';
    const char *base = is_chosen ? cache : getenv("HOME");
    // Under sudo, these may be another user's.
    struct stat status;
    if (!base || stat(base, &status) || status.st_uid != geteuid())
        return NULL;
    SCOPED(free_guard) char *folder = xasprintf("%s%s", base, is_chosen ? "" : "/.cache");
    mkdir(folder, 0700);
    return xasprintf("%s/sps-kernel-symbols", folder);
}

/** It covers the boot too. Returns 0 where that isn't known. */
static uint64_t checksum(const struct kernel_table *table, struct cache_header header)
{
    SCOPED(free_guard) char *boot = file_read_text("/proc/sys/kernel/random/boot_id");
    if (!boot)
        return 0;
    uint64_t sum = XXH3_64bits(boot, strlen(boot));
    sum = XXH3_64bits_withSeed(table->names.items, header.names_size, sum);
    return XXH3_64bits_withSeed(table->symbols.items,
                                header.symbol_count * sizeof(struct kernel_symbol), sum);
}

void kernel_table_load(struct kernel_table *table, const char *path)
{
    SCOPED(error_guard) struct error *error = file_image_open(path, &table->image);
    if (error || table->image.status.st_uid != geteuid())
        return;
    struct cursor file = cursor_over(table->image.bytes);
    const struct cache_header *header = (const void *)cursor_span(&file, sizeof *header).data;
    if (file.failed)
        return;
    table->symbols.items =
        (void *)cursor_span(&file, header->symbol_count * sizeof *table->symbols.items).data;
    table->names.items = (void *)cursor_span(&file, header->names_size).data;
    if (!file.failed && header->checksum && header->checksum == checksum(table, *header))
        table->symbols.count = header->symbol_count;
}

void kernel_table_save(const struct kernel_table *table, size_t count, const char *path)
{
    SCOPED(free_guard) char *temporary = xasprintf("%s.XXXXXX", path);
    SCOPED(fd_guard) int fd = mkostemp(temporary, O_CLOEXEC);
    if (fd < 0)
        return;
    struct cache_header header = {
        .symbol_count = count,
        .names_size =
            count < table->symbols.count ? table->symbols.items[count].name : table->names.count,
    };
    header.checksum = checksum(table, header);
    if (file_write_all(fd, &header, sizeof header) ||
        file_write_all(fd, table->symbols.items, count * sizeof(struct kernel_symbol)) ||
        file_write_all(fd, table->names.items, header.names_size) || rename(temporary, path))
        unlink(temporary);
}
