#include "symbols/kernel_table.h"

#include "base/file.h"
#include "base/hash.h"
#include "module/cache.h"

/** The kernel gives no sizes. Further than this from a symbol is code that has none. */
#define MAX_FUNCTION_SIZE (128 * KIB)
/** It holds a count, the symbols, and their names. Another layout takes another name. */
#define CACHE_NAME "kernel-symbols"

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

/** 0 where it isn't known. */
static uint64_t hash_boot(void)
{
    SCOPED(free_guard) char *boot = file_read_text("/proc/sys/kernel/random/boot_id");
    return boot ? hash_bytes(boot, strlen(boot)) : 0;
}

void kernel_table_load(struct kernel_table *table)
{
    struct cursor entry = cursor_over(cache_load(CACHE_NAME, hash_boot(), &table->image));
    uint64_t count = cursor_u64(&entry);
    struct span symbols = cursor_span(&entry, count * sizeof *table->symbols.items);
    if (entry.failed)
        return;
    table->symbols.items = (void *)symbols.data;
    table->symbols.count = count;
    table->names.items = (void *)entry.at;
}

void kernel_table_save(const struct kernel_table *table, uint64_t count)
{
    const struct span parts[] = {
        { (const void *)&count, sizeof count },
        { (const void *)table->symbols.items, count * sizeof *table->symbols.items },
        { (const void *)table->names.items,
          count < table->symbols.count ? table->symbols.items[count].name : table->names.count },
    };
    uint64_t boot = hash_boot();
    if (boot)
        cache_store(CACHE_NAME, boot, parts, ARRAY_SIZE(parts));
}
