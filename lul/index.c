#include "lul/index.h"

#define PAIR_SIZE (2 * sizeof(int32_t))
#define PAIR_ENCODING (POINTER_FROM_SECTION | POINTER_S32)

struct header_fields {
    uint64_t section_svma;
    /** Empty unless it has the encoding that every linker uses. */
    struct span table;
};

static struct header_fields read_header(const struct lul_section *header)
{
    struct header_fields fields = { 0 };
    struct cursor cursor = cursor_over(header->bytes);
    uint8_t version = cursor_u8(&cursor);
    uint8_t section_encoding = cursor_u8(&cursor);
    uint8_t count_encoding = cursor_u8(&cursor);
    uint8_t table_encoding = cursor_u8(&cursor);
    uint64_t section_svma = lul_read_pointer(header, &cursor, section_encoding);
    if (version != 1 || cursor.failed)
        return fields;
    fields.section_svma = section_svma;

    uint64_t count = lul_read_pointer(header, &cursor, count_encoding);
    if (table_encoding == PAIR_ENCODING && count <= cursor_left(&cursor) / PAIR_SIZE)
        fields.table = cursor_span(&cursor, count * PAIR_SIZE);
    return fields;
}

uint64_t lul_header_section_svma(const struct lul_section *header)
{
    return read_header(header).section_svma;
}

static int compare_entries(const void *a, const void *b)
{
    const struct lul_index_entry *first = a;
    const struct lul_index_entry *second = b;
    return COMPARE(first->svma, second->svma);
}

static void build(struct lul_index *index, const struct lul_section *section)
{
    struct lul_cie cie;
    uint64_t cie_offset = 0;
    bool have_cie = false;
    struct lul_entry entry;
    for (uint64_t offset = 0; lul_read_entry(section, offset, &entry); offset = entry.next_offset) {
        if (entry.is_cie)
            continue;
        if (!have_cie || entry.cie_offset != cie_offset) {
            cie_offset = entry.cie_offset;
            have_cie = lul_read_cie(section, cie_offset, &cie);
        }
        // The FDE of a function that the linker dropped stays in .debug_frame, at address 0.
        struct lul_fde fde;
        if (have_cie && lul_read_fde(section, &cie, entry.body, &fde) && fde.svmas.start &&
            fde.svmas.start < fde.svmas.end)
            vector_push(&index->built, (struct lul_index_entry){ fde.svmas.start, offset });
    }
    vector_sort(&index->built, compare_entries);
    index->count = index->built.count;
}

void lul_index_init(struct lul_index *index, const struct lul_section *section,
                    const struct lul_section *header)
{
    struct span table = header ? read_header(header).table : (struct span){ 0 };
    *index = (struct lul_index){ .section_svma = section->svma };
    if (table.size) {
        index->count = table.size / PAIR_SIZE;
        index->pairs = table.data;
        index->header_svma = header->svma;
    } else {
        build(index, section);
    }
}

void lul_index_deinit(struct lul_index *index)
{
    vector_deinit(&index->built);
}

struct lul_index_entry lul_index_get(const struct lul_index *index, size_t position)
{
    if (!index->pairs)
        return index->built.items[position];
    int32_t pair[2];
    memcpy(pair, index->pairs + position * PAIR_SIZE, PAIR_SIZE);
    return (struct lul_index_entry){
        .svma = index->header_svma + (uint64_t)pair[0],
        .offset = index->header_svma + (uint64_t)pair[1] - index->section_svma,
    };
}

size_t lul_index_count_up_to(const struct lul_index *index, uint64_t svma)
{
    size_t low = 0;
    for (size_t high = index->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (lul_index_get(index, middle).svma <= svma)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}
