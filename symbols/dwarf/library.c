// Debian 12 has libdwarf 20210528. The releases since 0.1 changed how an object is handed over.
#include "symbols/dwarf/library.h"

#include <elf.h>

#include "base/alloc.h"
#include "base/cleanup.h"

#ifdef DW_LIBDWARF_VERSION_MAJOR
typedef Dwarf_Obj_Access_Interface_a object_interface;
#if DW_LIBDWARF_VERSION_MAJOR == 0 && DW_LIBDWARF_VERSION_MINOR < 8
typedef Dwarf_Half section_index;
#else
typedef Dwarf_Unsigned section_index;
#endif
#else
typedef Dwarf_Obj_Access_Interface object_interface;
typedef Dwarf_Half section_index;
#endif

struct dwarf_handle {
    struct dwarf_sections sections;
    object_interface interface;
    Dwarf_Debug debug;
    struct dwarf_handle *shared;
};

const char *dwarf_section_name(enum dwarf_section section, bool split)
{
#define NAMES(name)                                                                                \
    {                                                                                              \
        ".debug_" name, ".debug_" name ".dwo"                                                      \
    }
    static const char *const names[SECTION_COUNT][2] = {
        [SECTION_INFO] = NAMES("info"),         [SECTION_ABBREV] = NAMES("abbrev"),
        [SECTION_STR] = NAMES("str"),           [SECTION_STR_OFFSETS] = NAMES("str_offsets"),
        [SECTION_LINE] = NAMES("line"),         [SECTION_LINE_STR] = NAMES("line_str"),
        [SECTION_ADDR] = NAMES("addr"),         [SECTION_RANGES] = NAMES("ranges"),
        [SECTION_RNGLISTS] = NAMES("rnglists"), [SECTION_ARANGES] = NAMES("aranges"),
    };
    return names[section][split];
}

// libdwarf counts sections as ELF does, from 1.

static struct span span_at(const struct dwarf_handle *handle, section_index index)
{
    return index ? handle->sections.spans[index - 1] : (struct span){ 0 };
}

static const char *name_at(const struct dwarf_handle *handle, section_index index)
{
    return span_at(handle, index).size ? dwarf_section_name(index - 1, handle->sections.split) : "";
}

static Dwarf_Unsigned get_section_count(void *handle)
{
    (void)handle;
    return 1 + SECTION_RANGES;
}

static Dwarf_Small get_length_size(void *handle)
{
    (void)handle;
    return 4; // each unit's header overrides it
}

static Dwarf_Small get_pointer_size(void *handle)
{
    return ((struct dwarf_handle *)handle)->sections.address_size;
}

// NOLINTBEGIN(readability-non-const-parameter): libdwarf fixes the types of `error`
static int load_section(void *handle, section_index index, Dwarf_Small **ret, int *error)
{
    (void)error;
    *ret = (Dwarf_Small *)span_at(handle, index).data;
    return *ret ? DW_DLV_OK : DW_DLV_NO_ENTRY;
}

#ifdef DW_LIBDWARF_VERSION_MAJOR

static int get_section_info(void *handle, section_index index, Dwarf_Obj_Access_Section_a *ret,
                            int *error)
{
    (void)error;
    *ret = (Dwarf_Obj_Access_Section_a){
        .as_name = name_at(handle, index),
        .as_type = SHT_PROGBITS,
        .as_size = span_at(handle, index).size,
    };
    return DW_DLV_OK;
}

static Dwarf_Small get_byte_order(void *handle)
{
    (void)handle;
    return DW_END_little;
}

/** libdwarf bounds counts by it. Compressed sections make the true size too small for that. */
static Dwarf_Unsigned get_file_size(void *handle)
{
    Dwarf_Unsigned size = 64 * KIB;
    for (section_index index = 0; index <= SECTION_COUNT; index++)
        size += span_at(handle, index).size;
    return size;
}

static const Dwarf_Obj_Access_Methods_a methods = {
    .om_get_section_info = get_section_info,
    .om_get_byte_order = get_byte_order,
    .om_get_length_size = get_length_size,
    .om_get_pointer_size = get_pointer_size,
    .om_get_filesize = get_file_size,
    .om_get_section_count = get_section_count,
    .om_load_section = load_section,
};

static void finish(Dwarf_Debug debug)
{
    dwarf_object_finish(debug);
}

#else

static int get_section_info(void *handle, section_index index, Dwarf_Obj_Access_Section *ret,
                            int *error)
{
    (void)error;
    *ret = (Dwarf_Obj_Access_Section){
        .name = name_at(handle, index),
        .type = SHT_PROGBITS,
        .size = span_at(handle, index).size,
    };
    return DW_DLV_OK;
}

static Dwarf_Endianness get_byte_order(void *handle)
{
    (void)handle;
    return DW_OBJECT_LSB;
}

static const Dwarf_Obj_Access_Methods methods = {
    .get_section_info = get_section_info,
    .get_byte_order = get_byte_order,
    .get_length_size = get_length_size,
    .get_pointer_size = get_pointer_size,
    .get_section_count = get_section_count,
    .load_section = load_section,
};

static void finish(Dwarf_Debug debug)
{
    Dwarf_Error error = NULL;
    dwarf_object_finish(debug, &error);
}

#endif
// NOLINTEND(readability-non-const-parameter)

static struct dwarf_handle *open_sections(const struct dwarf_sections *sections)
{
    SCOPED(free_guard) struct dwarf_handle *handle = xcalloc(1, sizeof *handle);
    handle->sections = *sections;
    handle->interface = (object_interface){ handle, &methods };
    // We free what we are given. Otherwise libdwarf keeps each block in a table sized for the file.
    dwarf_set_de_alloc_flag(false);
    Dwarf_Error error = NULL;
    int result = dwarf_object_init_b(&handle->interface, NULL, NULL,
                                     sections->split ? DW_GROUPNUMBER_DWO : DW_GROUPNUMBER_BASE,
                                     &handle->debug, &error);
    if (result == DW_DLV_ERROR)
        dwarf_dealloc_error(NULL, error);
    return result == DW_DLV_OK ? TAKE(handle) : NULL;
}

struct dwarf_handle *dwarf_handle_create(const struct dwarf_sections *sections,
                                         const struct dwarf_sections *shared)
{
    struct dwarf_handle *handle = open_sections(sections);
    if (!handle || !shared)
        return handle;
    // A shared file may hold nothing but strings, which libdwarf would not open.
    struct dwarf_sections strings = *sections;
    strings.spans[SECTION_STR] = shared->spans[SECTION_STR];
    handle->shared = open_sections(&strings);
    Dwarf_Error error = NULL;
    if (handle->shared &&
        dwarf_set_tied_dbg(handle->debug, handle->shared->debug, &error) == DW_DLV_OK)
        return handle;
    dwarf_handle_destroy(handle);
    return NULL;
}

void dwarf_handle_destroy(struct dwarf_handle *handle)
{
    if (!handle)
        return;
    finish(handle->debug);
    if (handle->shared)
        finish(handle->shared->debug);
    free(handle->shared);
    free(handle);
}

Dwarf_Debug dwarf_handle_debug(const struct dwarf_handle *handle)
{
    return handle->debug;
}
