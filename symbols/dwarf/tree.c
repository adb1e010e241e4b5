#include "symbols/dwarf/tree.h"

#include "base/alloc.h"
#include "symbols/dwarf/budget.h"

/** Of finding an entry, however small. */
#define ENTRY_COST 8

static struct cursor cursor_in(const struct dwarf_unit *unit, uint64_t offset)
{
    const uint8_t *start = unit->file->sections[SECTION_INFO].data + unit->offset;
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

/** Returns the work that it took. */
static inline size_t skip_attributes(struct entry entry, struct cursor *values)
{
    if (!entry.abbreviation->size_varies) {
        cursor_skip(values, entry.abbreviation->size);
        return ENTRY_COST;
    }
    size_t left = cursor_left(values);
    struct cursor specs = cursor_over(entry.abbreviation->attributes);
    for (struct attribute_spec spec; take_spec(&specs, &spec);)
        skip_value(entry.unit->encoding, values, spec.form);
    return entry.abbreviation->attributes.size + left - cursor_left(values);
}

static struct cursor attributes_of(struct entry entry)
{
    return cursor_in(entry.unit, (uint64_t)entry.offset + entry.code_size);
}

struct entry entry_at(struct dwarf_unit *unit, uint64_t offset)
{
    if (!unit || !unit_charge_work(unit, ENTRY_COST) ||
        (!unit->abbreviations && !unit_find_abbreviations(unit)))
        return (struct entry){ 0 };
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
    if (!unit_charge_work(parent.unit, skip_attributes(parent, &cursor)))
        return (struct entry){ 0 };
    return take_entry(parent.unit, &cursor);
}

struct form_value entry_attribute(struct entry entry, uint16_t attribute)
{
    struct form_value value = { 0 };
    if (!entry.tag)
        return value;
    struct dwarf_unit *unit = entry.unit;
    struct cursor values = attributes_of(entry);
    struct cursor specs = cursor_over(entry.abbreviation->attributes);
    size_t left = cursor_left(&values) + cursor_left(&specs);
    for (struct attribute_spec spec; take_spec(&specs, &spec);) {
        if (spec.name == attribute) {
            struct cursor constant = { spec.constant, specs.at, false };
            value =
                take_value(unit->encoding,
                           spec.form == DW_FORM_implicit_const ? &constant : &values, spec.form);
            break;
        }
        skip_value(unit->encoding, &values, spec.form);
    }
    if (values.failed)
        unit_mark_damaged(unit, "an entry makes no sense");
    bool is_sound = unit_charge_work(unit, left - cursor_left(&values) - cursor_left(&specs));
    return is_sound ? value : (struct form_value){ 0 };
}

static bool is_within_unit(struct form_value reference)
{
    return reference.form >= DW_FORM_ref1 && reference.form <= DW_FORM_ref_udata;
}

/** NULL where that is missing, and for what is no offset in a .debug_info. */
static struct dwarf_file *file_of_reference(struct dwarf_file *from, struct form_value reference)
{
    switch (reference.form) {
    case DW_FORM_ref_addr:
        return from;
    case DW_FORM_GNU_ref_alt:
    case DW_FORM_ref_sup4:
    case DW_FORM_ref_sup8:
        return from->shared;
    default:
        return NULL;
    }
}

struct entry entry_follow(struct entry entry, uint16_t attribute)
{
    struct form_value reference = entry_attribute(entry, attribute);
    if (!reference.form)
        return (struct entry){ 0 };
    if (is_within_unit(reference))
        return entry_at(entry.unit, reference.number);

    struct dwarf_file *file = file_of_reference(entry.unit->file, reference);
    struct dwarf_unit *unit = file ? dwarf_file_unit_at(file, reference.number) : NULL;
    if (file && !unit)
        unit_mark_damaged(entry.unit, "a reference leads nowhere");
    return entry_at(unit, unit ? reference.number - unit->offset : 0);
}

struct entry entry_next_sibling(struct entry entry)
{
    if (!entry.tag)
        return entry;
    if (entry.abbreviation->has_sibling) {
        struct form_value sibling = entry_attribute(entry, DW_AT_sibling);
        if (is_within_unit(sibling) && sibling.number > entry.offset)
            return entry_at(entry.unit, sibling.number);
    }
    struct cursor cursor = attributes_of(entry);
    size_t depth = 0, work = 0;
    do {
        if (entry.tag)
            work += skip_attributes(entry, &cursor);
        depth += entry.tag ? entry.abbreviation->has_children : SIZE_MAX;
        entry = take_entry(entry.unit, &cursor);
    } while (depth);
    return unit_charge_work(entry.unit, work) ? entry : (struct entry){ 0 };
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
