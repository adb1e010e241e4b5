#include "symbols/dwarf/tree.h"

#include "base/alloc.h"

#define HIGHEST_CODE (1 << 17)
#define SIZE_VARIES (-1)

static int form_size(const struct dwarf_unit *unit, uint64_t form)
{
    switch (form) {
    case DW_FORM_flag_present:
    case DW_FORM_implicit_const:
        return 0;
    case DW_FORM_data1:
    case DW_FORM_flag:
    case DW_FORM_ref1:
        return 1;
    case DW_FORM_data2:
    case DW_FORM_ref2:
        return 2;
    case DW_FORM_data4:
    case DW_FORM_ref4:
    case DW_FORM_ref_sup4:
        return 4;
    case DW_FORM_data8:
    case DW_FORM_ref8:
    case DW_FORM_ref_sig8:
    case DW_FORM_ref_sup8:
        return 8;
    case DW_FORM_data16:
        return 16;
    case DW_FORM_strx1 ... DW_FORM_strx4:
        return (int)(1 + form - DW_FORM_strx1);
    case DW_FORM_addrx1 ... DW_FORM_addrx4:
        return (int)(1 + form - DW_FORM_addrx1);
    case DW_FORM_addr:
        return unit->address_size;
    case DW_FORM_ref_addr:
        return unit->version == 2 ? unit->address_size : unit->offset_size;
    case DW_FORM_GNU_ref_alt:
    case DW_FORM_GNU_strp_alt:
    case DW_FORM_line_strp:
    case DW_FORM_sec_offset:
    case DW_FORM_strp:
    case DW_FORM_strp_sup:
        return unit->offset_size;
    default:
        return SIZE_VARIES;
    }
}

/** Of any length: constants may be wider than 64 bits. */
static void skip_leb(struct cursor *cursor)
{
    while (cursor_u8(cursor) & 0x80)
        continue;
}

static void skip_value(const struct dwarf_unit *unit, struct cursor *values, uint64_t form)
{
    if (form == DW_FORM_indirect)
        form = cursor_uleb(values);
    int size = form_size(unit, form);
    switch (size == SIZE_VARIES ? form : 0) {
    case DW_FORM_string:
        cursor_string(values);
        break;
    case DW_FORM_block:
    case DW_FORM_exprloc:
        cursor_skip(values, cursor_uleb(values));
        break;
    case DW_FORM_block1:
        cursor_skip(values, cursor_u8(values));
        break;
    case DW_FORM_block2:
        cursor_skip(values, cursor_u16(values));
        break;
    case DW_FORM_block4:
        cursor_skip(values, cursor_u32(values));
        break;
    case DW_FORM_GNU_addr_index:
    case DW_FORM_GNU_str_index:
    case DW_FORM_addrx:
    case DW_FORM_loclistx:
    case DW_FORM_ref_udata:
    case DW_FORM_rnglistx:
    case DW_FORM_sdata:
    case DW_FORM_strx:
    case DW_FORM_udata:
        skip_leb(values);
        break;
    default:
        cursor_skip(values, (uint64_t)size); // which fails for an unknown form
    }
}

struct attribute_spec {
    uint64_t name;
    uint64_t form;
};

/** Returns false at the end of the list. */
static inline bool take_spec(struct cursor *specs, struct attribute_spec *ret)
{
    ret->name = cursor_uleb(specs);
    ret->form = cursor_uleb(specs);
    if (ret->form == DW_FORM_implicit_const)
        skip_leb(specs);
    return ret->name;
}

static struct abbreviation take_abbreviation(const struct dwarf_unit *unit, struct cursor *table)
{
    struct abbreviation taken = { .tag = (uint16_t)cursor_uleb(table) };
    taken.has_children = cursor_u8(table);
    taken.attributes = (struct span){ table->at, cursor_left(table) };
    for (struct attribute_spec spec; take_spec(table, &spec);) {
        int size = form_size(unit, spec.form);
        taken.size += (uint32_t)size;
        taken.size_varies |= size == SIZE_VARIES;
        taken.has_sibling |= spec.name == DW_AT_sibling;
        taken.has_code |= spec.name == DW_AT_high_pc || spec.name == DW_AT_ranges;
    }
    return taken;
}

struct abbreviations {
    size_t count;
    struct abbreviation by_code[];
};

static struct abbreviations *read_abbreviations(const struct dwarf_unit *unit)
{
    SCOPED(vector_guard) VECTOR(struct abbreviation) list = { 0 };
    vector_extend_to(&list, 1);
    struct cursor table =
        cursor_at(unit->file->sections.spans[SECTION_ABBREV], unit->abbreviations_offset);
    for (uint64_t code; (code = cursor_uleb(&table)) && code <= HIGHEST_CODE;) {
        vector_extend_to(&list, code + 1);
        list.items[code] = take_abbreviation(unit, &table);
    }
    struct abbreviations *read = xmalloc(sizeof *read + list.count * sizeof *list.items);
    read->count = list.count;
    memcpy(read->by_code, list.items, list.count * sizeof *list.items);
    return read;
}

/** Units share a table, after dwz above all. The sizes in it depend on their headers. */
static void find_abbreviations(struct dwarf_unit *unit)
{
    uint64_t key = unit->abbreviations_offset << 8 | unit->address_size << 4 | unit->offset_size |
                   (unit->version == 2);
    unit->abbreviations = map_get(&unit->file->abbreviations, key);
    if (!unit->abbreviations) {
        unit->abbreviations = read_abbreviations(unit);
        map_put(&unit->file->abbreviations, key, unit->abbreviations);
    }
}

static struct cursor cursor_in(const struct dwarf_unit *unit, uint64_t offset)
{
    const uint8_t *start = unit->file->sections.spans[SECTION_INFO].data + unit->offset;
    return cursor_at((struct span){ start, unit->size }, offset);
}

/** None at the end of a list of siblings, and from damage on. */
static inline struct entry take_entry(struct dwarf_unit *unit, struct cursor *cursor)
{
    size_t left = cursor_left(cursor);
    uint64_t code = left ? cursor_uleb(cursor) : 0;
    if (UNLIKELY(cursor->failed || code >= unit->abbreviations->count ||
                 (code && !unit->abbreviations->by_code[code].tag))) {
        unit_mark_damaged(unit, "an entry makes no sense");
        cursor_fail(cursor);
        code = 0;
    }
    const struct abbreviation *abbreviation = &unit->abbreviations->by_code[code];
    return (struct entry){ unit, abbreviation, (uint32_t)(unit->size - left), abbreviation->tag,
                           (uint8_t)(left - cursor_left(cursor)) };
}

static inline void skip_attributes(struct entry entry, struct cursor *values)
{
    if (!entry.abbreviation->size_varies) {
        cursor_skip(values, entry.abbreviation->size);
        return;
    }
    struct cursor specs = cursor_over(entry.abbreviation->attributes);
    for (struct attribute_spec spec; take_spec(&specs, &spec);)
        skip_value(entry.unit, values, spec.form);
}

static struct cursor attributes_of(struct entry entry)
{
    return cursor_in(entry.unit, (uint64_t)entry.offset + entry.code_size);
}

struct entry entry_at(struct dwarf_unit *unit, uint64_t offset)
{
    if (!unit || unit->damaged)
        return (struct entry){ 0 };
    if (!unit->abbreviations)
        find_abbreviations(unit);
    struct cursor cursor = cursor_in(unit, offset < unit->root_offset ? UINT64_MAX : offset);
    return take_entry(unit, &cursor);
}

struct entry entry_root(struct dwarf_unit *unit)
{
    return entry_at(unit, unit->root_offset);
}

struct entry entry_first_child(struct entry parent)
{
    if (!parent.tag || !parent.abbreviation->has_children)
        return (struct entry){ 0 };
    struct cursor cursor = attributes_of(parent);
    skip_attributes(parent, &cursor);
    return take_entry(parent.unit, &cursor);
}

/** What DW_AT_sibling says, or 0. */
static uint64_t stated_sibling(struct entry entry)
{
    struct cursor values = attributes_of(entry);
    struct cursor specs = cursor_over(entry.abbreviation->attributes);
    for (struct attribute_spec spec; take_spec(&specs, &spec);) {
        if (spec.name == DW_AT_sibling && spec.form == DW_FORM_ref_udata)
            return cursor_uleb(&values);
        if (spec.name == DW_AT_sibling && spec.form >= DW_FORM_ref1 && spec.form <= DW_FORM_ref8)
            return cursor_uint(&values, 1U << (spec.form - DW_FORM_ref1));
        skip_value(entry.unit, &values, spec.form);
    }
    return 0;
}

struct entry entry_next_sibling(struct entry entry)
{
    if (!entry.tag)
        return entry;
    uint64_t stated = entry.abbreviation->has_sibling ? stated_sibling(entry) : 0;
    if (stated > entry.offset)
        return entry_at(entry.unit, stated);
    struct cursor cursor = attributes_of(entry);
    size_t depth = 0;
    do {
        if (entry.tag)
            skip_attributes(entry, &cursor);
        depth += entry.tag ? entry.abbreviation->has_children : SIZE_MAX;
        entry = take_entry(entry.unit, &cursor);
    } while (depth);
    return entry;
}

bool entry_has(struct entry entry, uint16_t attribute)
{
    struct cursor specs =
        cursor_over(entry.tag ? entry.abbreviation->attributes : (struct span){ 0 });
    for (struct attribute_spec spec; take_spec(&specs, &spec);)
        if (spec.name == attribute)
            return true;
    return false;
}

void unit_list_functions(struct dwarf_unit *unit, struct u32_vector *ret)
{
    if (!entry_root(unit).tag)
        return;
    struct cursor cursor = cursor_in(unit, unit->root_offset);
    while (cursor_left(&cursor)) {
        struct entry entry = take_entry(unit, &cursor);
        if (entry.tag == DW_TAG_subprogram && entry.abbreviation->has_code)
            vector_push(ret, entry.offset);
        skip_attributes(entry, &cursor);
    }
    if (cursor.failed)
        unit_mark_damaged(unit, "an entry makes no sense");
}

/** The offsets of the children of `parent` in order, after their count. */
static const uint32_t *children_of(struct entry parent)
{
    const uint32_t *cached = map_get(&parent.unit->caches[CACHE_CHILDREN], parent.offset);
    if (cached)
        return cached;
    SCOPED(vector_guard) struct u32_vector offsets = { 0 };
    vector_push(&offsets, 0);
    entry_for_each_child (child, parent)
        vector_push(&offsets, child.offset);
    offsets.items[0] = (uint32_t)offsets.count - 1;
    size_t size = offsets.count * sizeof *offsets.items;
    return unit_cache(parent.unit, CACHE_CHILDREN, parent.offset, xmemdup(offsets.items, size),
                      size);
}

/** The child that is or holds the entry at `offset`. */
static struct entry child_toward(struct entry parent, uint64_t offset)
{
    const uint32_t *children = children_of(parent);
    size_t low = 0;
    for (size_t high = children[0]; low < high;) {
        size_t middle = high - (high - low) / 2;
        if (children[middle] <= offset)
            low = middle;
        else
            high = middle - 1;
    }
    return entry_at(low ? parent.unit : NULL, children[low]);
}

struct entry entry_scope(struct entry entry)
{
    // An entry doesn't know its parent, so go down to it from the root.
    struct entry scope = { 0 };
    struct entry at = entry.tag ? entry_root(entry.unit) : entry;
    while (at.tag && (at = child_toward(at, entry.offset)).offset != entry.offset)
        if (at.tag != DW_TAG_lexical_block)
            scope = at;
    return scope;
}
