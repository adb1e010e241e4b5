#include "symbols/dwarf/cxx_names.h"

#include <inttypes.h>

#include "base/text.h"
#include "symbols/dwarf/budget.h"

#define LONGEST_NAME (16 * KIB)
/** As in `const volatile T *const __restrict`. */
#define LONGEST_THIS_TYPE 5

struct text {
    VECTOR_FIELDS(char);
};

static void put_part(struct text *text, const char *part, size_t length)
{
    if (text->count + length <= LONGEST_NAME)
        vector_append(text, part, length);
}

static void put(struct text *text, const char *part)
{
    put_part(text, part, strlen(part));
}

static char *finish(struct text *text)
{
    vector_push(text, '\0');
    return TAKE(text->items);
}

static const struct basic_type {
    const char *in_dwarf;
    const char *demangled;
    /** Of a constant of this type, if it is written as a number. */
    const char *suffix;
} basic_types[] = {
    { "int", "int", "" },
    { "unsigned int", "unsigned int", "u" },
    { "long int", "long", "l" },
    { "long unsigned int", "unsigned long", "ul" },
    { "long long int", "long long", "ll" },
    { "long long unsigned int", "unsigned long long", "ull" },
    { "short int", "short", NULL },
    { "short unsigned int", "unsigned short", NULL },
    { "__int128 unsigned", "unsigned __int128", NULL },
};

static const char *basic_type_name(const char *name)
{
    for (size_t i = 0; name && i < ARRAY_SIZE(basic_types); i++)
        if (strcmp(name, basic_types[i].in_dwarf) == 0)
            return basic_types[i].demangled;
    return name ? name : "?";
}

static void put_type(struct naming *naming, struct text *text, struct entry type,
                     const char *declarator);
static const char *scope_name(struct naming *naming, struct entry entry);

/** The type of `entry`. `declarator` is what the pointers and qualifiers around it add up to. */
static void put_type_of(struct naming *naming, struct text *text, struct entry entry,
                        const char *declarator)
{
    if (!unit_charge_work(entry.unit, strlen(declarator)) || !naming_enter(naming))
        return;
    struct entry type = entry_follow(entry, DW_AT_type);
    put_type(naming, text, type, declarator);
    naming_leave(naming);
}

static void put_separator(struct text *text, size_t list_start)
{
    if (text->count > list_start)
        put(text, ", ");
}

/** Not by spelling its type: the name of a lambda would then be made from itself. */
static bool points_to_const(struct entry parameter)
{
    bool is_past_pointer = false;
    struct entry type = entry_follow(parameter, DW_AT_type);
    for (int step = 0; step < LONGEST_THIS_TYPE; step++, type = entry_follow(type, DW_AT_type)) {
        if (type.tag == DW_TAG_const_type && is_past_pointer)
            return true;
        if (type.tag == DW_TAG_pointer_type && is_past_pointer)
            break;
        is_past_pointer |= type.tag == DW_TAG_pointer_type;
    }
    return false;
}

/** Returns whether `this` is const. */
static bool put_parameter_list(struct naming *naming, struct text *text, struct entry parent,
                               size_t start)
{
    bool is_const = false;
    entry_for_each_child (child, parent) {
        if (child.tag == DW_TAG_unspecified_parameters) {
            put_separator(text, start);
            put(text, "...");
        } else if (child.tag == DW_TAG_GNU_formal_parameter_pack && naming_enter(naming)) {
            put_parameter_list(naming, text, child, start);
            naming_leave(naming);
        } else if (child.tag == DW_TAG_formal_parameter && entry_number(child, DW_AT_artificial)) {
            is_const |= points_to_const(child);
        } else if (child.tag == DW_TAG_formal_parameter) {
            struct text spelled = { 0 };
            put_type_of(naming, &spelled, child, "");
            SCOPED(free_guard) char *type = finish(&spelled);
            // A parameter's own const is no part of the signature.
            size_t length = strlen(type);
            if (length > 6 && strcmp(type + length - 6, " const") == 0)
                length -= 6;
            put_separator(text, start);
            put_part(text, type, length);
        }
    }
    return is_const;
}

static bool put_parameters(struct naming *naming, struct text *text, struct entry function)
{
    put(text, "(");
    bool is_const = put_parameter_list(naming, text, function, text->count);
    put(text, ")");
    return is_const;
}

/** Between the two halves of an array's or a function's type. */
static void put_nested_declarator(struct text *text, const char *declarator)
{
    put(text, *declarator ? " (" : "");
    put(text, declarator + strspn(declarator, " "));
    put(text, *declarator ? ")" : "");
}

static void put_array(struct naming *naming, struct text *text, struct entry array,
                      const char *declarator)
{
    // Its const belongs to the elements, which have it too.
    put_type_of(naming, text, array, "");
    put_nested_declarator(text, declarator + (starts_with(declarator, " const") ? 6 : 0));
    put(text, " ");
    entry_for_each_child (range, array) {
        struct entry_value last = entry_value(range, DW_AT_upper_bound);
        SCOPED(free_guard)
        char *size = last.form ? xasprintf("[%" PRIu64 "]", last.number + 1) : xstrdup("[]");
        put(text, size);
    }
}

/** What a pointer or qualifier adds to a declarator; NULL for any other type. Caller frees. */
static char *declarator_of(struct naming *naming, struct entry type, const char *outer)
{
    switch (type.tag) {
    case DW_TAG_pointer_type:
        return xasprintf("*%s", outer);
    case DW_TAG_reference_type:
        return xstrdup("&");
    case DW_TAG_rvalue_reference_type:
        return xstrdup(strcmp(outer, "&") == 0 ? "&" : "&&");
    case DW_TAG_const_type:
        return xasprintf("%s%s", starts_with(outer, " const") ? "" : " const", outer);
    case DW_TAG_volatile_type:
        return xasprintf(" volatile%s", outer);
    case DW_TAG_restrict_type:
        return xstrdup(outer);
    case DW_TAG_ptr_to_member_type: {
        struct entry class = entry_follow(type, DW_AT_containing_type);
        return xasprintf(" %s::*%s", scope_name(naming, class), outer);
    }
    default:
        return NULL;
    }
}

/** In `typedef struct {...} name`, the only name there is. */
static bool names_unnamed_type(struct entry type)
{
    struct entry target = entry_follow(type, DW_AT_type);
    return (target.tag == DW_TAG_structure_type || target.tag == DW_TAG_union_type ||
            target.tag == DW_TAG_enumeration_type) &&
           !entry_string(target, DW_AT_name) && entry_string(target, DW_AT_linkage_name);
}

static void put_type(struct naming *naming, struct text *text, struct entry type,
                     const char *declarator)
{
    SCOPED(free_guard) char *longer = declarator_of(naming, type, declarator);
    if (longer || (type.tag == DW_TAG_typedef && !names_unnamed_type(type))) {
        put_type_of(naming, text, type, longer ? longer : declarator);
    } else if (type.tag == DW_TAG_array_type) {
        put_array(naming, text, type, declarator);
    } else if (type.tag == DW_TAG_subroutine_type) {
        put_type_of(naming, text, type, "");
        put_nested_declarator(text, declarator);
        put(text, *declarator ? "" : " ");
        put(text, put_parameters(naming, text, type) ? " const" : "");
    } else {
        bool is_basic = type.tag == DW_TAG_base_type || type.tag == DW_TAG_unspecified_type;
        put(text, !type.tag  ? "void"
                  : is_basic ? basic_type_name(entry_string(type, DW_AT_name))
                             : scope_name(naming, type));
        put(text, declarator);
    }
}

static bool put_constant(struct naming *naming, struct text *text, struct entry parameter)
{
    struct entry_value value = entry_value(parameter, DW_AT_const_value);
    struct text spelled = { 0 };
    put_type_of(naming, &spelled, parameter, "");
    SCOPED(free_guard) char *type = finish(&spelled);
    const char *suffix = NULL;
    for (size_t i = 0; i < ARRAY_SIZE(basic_types); i++)
        if (strcmp(type, basic_types[i].demangled) == 0)
            suffix = basic_types[i].suffix;

    SCOPED(free_guard)
    char *constant = strcmp(type, "bool") == 0 ? xstrdup(value.number ? "true" : "false")
                     : suffix ? xasprintf("%" PRId64 "%s", (int64_t)value.number, suffix)
                              : xasprintf("(%s)%" PRId64, type, (int64_t)value.number);
    put(text, constant);
    return value.form;
}

/** Returns how many there were; far too many where one can't be spelled. */
static size_t put_argument_list(struct naming *naming, struct text *text, struct entry parent,
                                size_t start)
{
    size_t count = 0;
    entry_for_each_child (child, parent) {
        if (child.tag == DW_TAG_GNU_template_parameter_pack && naming_enter(naming)) {
            count += put_argument_list(naming, text, child, start);
            naming_leave(naming);
        } else if (child.tag == DW_TAG_template_type_parameter) {
            put_separator(text, start);
            put_type_of(naming, text, child, "");
            count++;
        } else if (child.tag == DW_TAG_template_value_parameter) {
            put_separator(text, start);
            count += put_constant(naming, text, child) ? 1 : LONGEST_NAME;
        }
    }
    return count;
}

/** The length of `name` without the template arguments that end it, and how many those are. */
static size_t find_arguments(const char *name, size_t *count_ret)
{
    size_t length = strlen(name);
    *count_ret = 1;
    int depth = 0;
    for (size_t i = length; name[length - 1] == '>' && --i > 0;) {
        depth += (name[i] == '>' || name[i] == ')') - (name[i] == '<' || name[i] == '(');
        *count_ret += depth == 1 && name[i] == ',';
        if (!depth)
            return i;
    }
    return length;
}

/** GCC spells template arguments its own way. That stays where entries for some are missing. */
static void put_own_name(struct naming *naming, struct text *text, struct entry entry,
                         const char *name)
{
    size_t count;
    size_t length = find_arguments(name, &count);
    put_part(text, name, length);
    if (!name[length])
        return;
    size_t before = text->count;
    put(text, "<");
    if (put_argument_list(naming, text, entry, text->count) >= count && text->count > before &&
        text->count < LONGEST_NAME / 2) {
        put(text, vector_last(text) == '>' ? " >" : ">");
    } else {
        text->count = before;
        put(text, name + length);
    }
}

/** The operator() of `type`, if that is a lambda's. */
static struct entry call_operator(struct entry type)
{
    if ((type.tag == DW_TAG_structure_type || type.tag == DW_TAG_class_type) &&
        !entry_string(type, DW_AT_name))
        entry_for_each_child (child, type)
            if (starts_with(entry_string(child, DW_AT_name) ?: "", "operator()"))
                return child;
    return (struct entry){ 0 };
}

static uint64_t source_position(struct entry type)
{
    uint64_t position = entry_number(type, DW_AT_decl_line) << 32;
    position |= entry_number(type, DW_AT_decl_column);
    return position ? position : type.offset;
}

static unsigned count_lambdas_before(struct naming *naming, struct entry parent, uint64_t position)
{
    unsigned count = 0;
    entry_for_each_child (child, parent) {
        struct entry call = call_operator(child);
        count += call.tag && source_position(child) < position;
        if (child.tag == DW_TAG_lexical_block && naming_enter(naming)) {
            count += count_lambdas_before(naming, child, position);
            naming_leave(naming);
        }
    }
    return count;
}

static void put_unnamed(struct naming *naming, struct text *text, struct entry entry,
                        struct entry scope)
{
    struct entry call = call_operator(entry);
    if (!call.tag) {
        put(text, entry.tag == DW_TAG_namespace ? "(anonymous namespace)" : "{unnamed type}");
        return;
    }
    put(text, "{lambda");
    put_parameters(naming, text, call);
    SCOPED(free_guard)
    char *number =
        xasprintf("#%u}", 1 + count_lambdas_before(naming, scope, source_position(entry)));
    put(text, number);
}

static void put_qualified(struct naming *naming, struct text *text, struct entry entry)
{
    struct entry scope = entry_scope(entry);
    bool is_local = scope.tag == DW_TAG_subprogram || scope.tag == DW_TAG_inlined_subroutine;
    const char *prefix = is_local ? entry_function_name(naming, scope) : scope_name(naming, scope);
    if (prefix && *prefix) {
        put(text, prefix);
        put(text, "::");
    }
    const char *name = entry_string(entry, DW_AT_name);
    if (name)
        put_own_name(naming, text, entry, name);
    else
        put_unnamed(naming, text, entry, scope);
}

static char *spell_scope(struct naming *naming, struct entry entry)
{
    struct entry declaration = entry_follow(entry, DW_AT_specification);
    if (declaration.tag)
        return xstrdup(scope_name(naming, declaration));
    struct text text = { 0 };
    put_qualified(naming, &text, entry);
    return finish(&text);
}

/** The full name of a namespace or a named type. */
static const char *scope_name(struct naming *naming, struct entry entry)
{
    return cached_name(naming, entry, spell_scope);
}

static bool is_member(struct entry function)
{
    struct entry scope = entry_scope(function);
    return scope.tag && scope.tag != DW_TAG_namespace;
}

char *cxx_function_name(struct naming *naming, struct entry function, bool with_parameters)
{
    // What is visible to other units and has no linkage name is main, or extern "C".
    const char *name = entry_string(function, DW_AT_name);
    if (name && entry_number(function, DW_AT_external) && !strchr(name, '<') &&
        !is_member(function))
        return xstrdup(name);
    struct text text = { 0 };
    put_qualified(naming, &text, function);
    if (with_parameters && put_parameters(naming, &text, function))
        put(&text, " const");
    return finish(&text);
}
