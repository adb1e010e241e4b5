#include "report/export/firefox_tables.h"

#include "base/build_id.h"
#include "base/hash.h"
#include "base/text.h"
#include "profile/query/code/homes.h"

#define RESOURCE_IS_LIBRARY 1

struct key {
    uint64_t first;
    uint64_t second;
};

/** Rows that each stand for all sites with the same key. */
struct site_table {
    /** The first site of each row. */
    VECTOR_FIELDS(const struct site *);
    VECTOR(struct key) keys;
    struct id_index index;
};

/** A site's row in each table. */
struct frame {
    const struct site *site;
    int64_t func;
    int64_t symbol;
};

struct tables {
    yajl_gen json;
    const struct query *query;
    struct firefox_strings *strings;
    struct function_home *homes;
    /** A library is also the resource of the same index. */
    struct site_table libs;
    struct site_table sources;
    struct site_table symbols;
    struct site_table funcs;
    VECTOR(struct frame) frames;
};

uint32_t firefox_string(struct firefox_strings *strings, const char *text)
{
    uint64_t hash = secret_hash_bytes(text, strlen(text));
    id_index_for_each_match (id, &strings->index, hash)
        if (strcmp(strings->items[id], text) == 0)
            return id;
    id_index_add(&strings->index, hash, strings->count);
    vector_push(strings, text);
    return (uint32_t)strings->count - 1;
}

void firefox_strings_deinit(struct firefox_strings *strings)
{
    id_index_deinit(&strings->index);
    vector_deinit(strings);
}

static int64_t row_of(struct site_table *table, const struct site *site, struct key key)
{
    uint64_t hash = secret_hash(key.first, key.second);
    id_index_for_each_match (id, &table->index, hash)
        if (table->keys.items[id].first == key.first && table->keys.items[id].second == key.second)
            return id;
    id_index_add(&table->index, hash, table->count);
    vector_push(&table->keys, key);
    vector_push(table, site);
    return (int64_t)table->count - 1;
}

static void site_table_deinit(struct site_table *table)
{
    vector_deinit(&table->keys);
    id_index_deinit(&table->index);
    vector_deinit(table);
}

static const struct profile_module *module_of(const struct tables *tables, const struct site *site)
{
    return &tables->query->profile->modules.items[site->frame.module];
}

static const char *text_of(const struct tables *tables, string_id string)
{
    return profile_string(tables->query->profile, string);
}

/** A function has one file there, so only the lines in that file can be told. */
static string_id file_of(const struct tables *tables, const struct site *site)
{
    return tables->homes[site->place.function].file;
}

/** Relative to the library; -1 for code in no file. */
static int64_t address_of(const struct tables *tables, const struct site *site, uint64_t svma)
{
    uint64_t relative = svma - module_of(tables, site)->base_svma;
    bool is_in_file = module_is_file(tables->query->profile, site->frame.module);
    return is_in_file && relative <= UINT32_MAX ? (int64_t)relative : -1;
}

static int64_t lib_of(struct tables *tables, const struct site *site)
{
    return site->frame.module ? row_of(&tables->libs, site, (struct key){ site->frame.module, 0 })
                              : -1;
}

static int64_t source_of(struct tables *tables, const struct site *site)
{
    string_id file = file_of(tables, site);
    return file ? row_of(&tables->sources, site, (struct key){ file, 0 }) : JSON_NONE;
}

static void add_frame(struct tables *tables, const struct site *site)
{
    const struct site *real = site - site->inline_depth;
    struct frame frame = { site, .symbol = JSON_NONE };
    frame.func = row_of(
        &tables->funcs, site,
        (struct key){ site->name, (uint64_t)site->frame.module << 32 | file_of(tables, site) });
    if (address_of(tables, real, real->frame.start_svma) >= 0)
        frame.symbol = row_of(&tables->symbols, real,
                              (struct key){ real->frame.module, real->frame.start_svma });
    lib_of(tables, site);
    source_of(tables, site);
    vector_push(&tables->frames, frame);
}

static int64_t category_of(const struct site *site)
{
    // All else is CATEGORY_OTHER.
    static const enum firefox_category of_kind[FRAME_KIND_COUNT] = {
        [FRAME_KIND_NATIVE] = CATEGORY_USER,      [FRAME_KIND_KERNEL] = CATEGORY_KERNEL,
        [FRAME_KIND_JIT] = CATEGORY_JIT,          [FRAME_KIND_INTERPRETED] = CATEGORY_USER,
        [FRAME_KIND_IN_KERNEL] = CATEGORY_KERNEL, [FRAME_KIND_RUNNABLE] = CATEGORY_RUNNABLE,
        [FRAME_KIND_BLOCKED] = CATEGORY_BLOCKED,
    };
    if (site->place.label_site)
        return CATEGORY_LABEL;
    // An import may have code inlined into a state.
    bool is_code = site->inline_depth && frame_kind_is_state(site->frame.kind);
    return is_code ? CATEGORY_USER : of_kind[site->frame.kind];
}

void firefox_put_categories(yajl_gen json)
{
    static const struct {
        const char *name;
        const char *colour;
    } categories[CATEGORY_COUNT] = {
        [CATEGORY_OTHER] = { "Other", "grey" },
        [CATEGORY_USER] = { "User", "yellow" },
        [CATEGORY_KERNEL] = { "Kernel", "orange" },
        [CATEGORY_JIT] = { "JIT", "green" },
        [CATEGORY_LABEL] = { "Label", "blue" },
        [CATEGORY_RUNNABLE] = { "Runnable", "red" },
        [CATEGORY_BLOCKED] = { "Blocked", "lightblue" },
        [CATEGORY_MARKER] = { "Marker", "purple" },
        [CATEGORY_PROFILER] = { "Profiler", "darkgrey" },
    };
    json_put_array(json, "categories");
    for (enum firefox_category id = 0; id < CATEGORY_COUNT; id++) {
        yajl_gen_map_open(json);
        json_put_name(json, "name", categories[id].name);
        json_put_name(json, "color", categories[id].colour);
        json_put_verbatim(json, "subcategories", "[\"Other\"]");
        yajl_gen_map_close(json);
    }
    yajl_gen_array_close(json);
}

/** The start of the build id, read as a little-endian GUID, and an age of 0. */
static void put_breakpad_id(yajl_gen json, const char *hex)
{
    static const uint8_t order[] = { 3, 2, 1, 0, 5, 4, 7, 6, 8, 9, 10, 11, 12, 13, 14, 15 };
    struct build_id id = build_id_from_hex(hex);
    SCOPED(free_guard) char *text = xstrdup("");
    for (size_t i = 0; i < ARRAY_SIZE(order); i++)
        text_append(&text, "", "%02X", order[i] < id.size ? id.bytes[order[i]] : 0);
    text_append(&text, "", "0");
    json_put_name(json, "breakpadId", text);
}

static void write_lib(const struct tables *tables, const struct site *site)
{
    yajl_gen json = tables->json;
    const struct profile_module *module = module_of(tables, site);
    const char *path = text_of(tables, module->path);
    yajl_gen_map_open(json);
    json_put_name(json, "name", basename(path));
    json_put_name(json, "path", path);
    json_put_name(json, "debugName", basename(path));
    json_put_name(json, "debugPath", path);
    json_put_name(json, "arch", "");
    put_breakpad_id(json, text_of(tables, module->build_id));
    if (module->build_id)
        json_put_name(json, "codeId", text_of(tables, module->build_id));
    else
        json_put_integer(json, "codeId", JSON_NONE);
    yajl_gen_map_close(json);
}

void firefox_put_table(yajl_gen json, const char *key, size_t length)
{
    json_put_map(json, key);
    json_put_count(json, "length", length);
}

/** `value` is an integer that depends on `row`, which points at an item of `rows`. */
#define PUT_COLUMN(key, rows, value) json_put_each(json, key, row, rows, json_integer(json, value))
#define STRING(text) firefox_string(tables->strings, text)

static void put_constant(yajl_gen json, const char *key, size_t length, const char *value)
{
    json_put_array(json, key);
    for (size_t i = 0; i < length; i++)
        json_verbatim(json, value, value + strlen(value));
    yajl_gen_array_close(json);
}

static void put_files(struct tables *tables)
{
    yajl_gen json = tables->json;
    firefox_put_table(json, "sources", tables->sources.count);
    PUT_COLUMN("filename", &tables->sources, STRING(text_of(tables, file_of(tables, *row))));
    put_constant(json, "uuid", tables->sources.count, "null");
    yajl_gen_map_close(json);

    firefox_put_table(json, "resourceTable", tables->libs.count);
    PUT_COLUMN("lib", &tables->libs, row - tables->libs.items);
    PUT_COLUMN("name", &tables->libs,
               STRING(basename(text_of(tables, module_of(tables, *row)->path))));
    PUT_COLUMN("type", &tables->libs, RESOURCE_IS_LIBRARY);
    put_constant(json, "host", tables->libs.count, "null");
    yajl_gen_map_close(json);
}

static void put_functions(struct tables *tables)
{
    yajl_gen json = tables->json;
    const struct names *names = &tables->query->names;
    firefox_put_table(json, "nativeSymbols", tables->symbols.count);
    PUT_COLUMN("libIndex", &tables->symbols, lib_of(tables, *row));
    PUT_COLUMN("address", &tables->symbols, address_of(tables, *row, (*row)->frame.start_svma));
    PUT_COLUMN("name", &tables->symbols, STRING(name_text(names, (*row)->name)));
    put_constant(json, "functionSize", tables->symbols.count, "null");
    yajl_gen_map_close(json);

    firefox_put_table(json, "funcTable", tables->funcs.count);
    PUT_COLUMN("name", &tables->funcs, STRING(name_text(names, (*row)->name)));
    PUT_COLUMN("resource", &tables->funcs, lib_of(tables, *row));
    PUT_COLUMN("source", &tables->funcs, source_of(tables, *row));
    put_constant(json, "isJS", tables->funcs.count, "false");
    put_constant(json, "relevantForJS", tables->funcs.count, "false");
    put_constant(json, "lineNumber", tables->funcs.count, "null");
    put_constant(json, "columnNumber", tables->funcs.count, "null");
    yajl_gen_map_close(json);
}

static int64_t line_of(const struct tables *tables, const struct site *site)
{
    return site->place.line && site->place.file == file_of(tables, site) ? site->place.line
                                                                         : JSON_NONE;
}

static void put_frames(struct tables *tables)
{
    yajl_gen json = tables->json;
    firefox_put_table(json, "frameTable", tables->frames.count);
    PUT_COLUMN("func", &tables->frames, row->func);
    PUT_COLUMN("address", &tables->frames, address_of(tables, row->site, row->site->frame.svma));
    PUT_COLUMN("inlineDepth", &tables->frames, row->site->inline_depth);
    PUT_COLUMN("nativeSymbol", &tables->frames, row->symbol);
    PUT_COLUMN("line", &tables->frames, line_of(tables, row->site));
    PUT_COLUMN("category", &tables->frames, category_of(row->site));
    put_constant(json, "subcategory", tables->frames.count, "0");
    put_constant(json, "column", tables->frames.count, "null");
    put_constant(json, "innerWindowID", tables->frames.count, "null");
    yajl_gen_map_close(json);
}

static void put_stacks(yajl_gen json, const struct sites *sites)
{
    firefox_put_table(json, "stackTable", sites->stacks.count);
    PUT_COLUMN("frame", &sites->stacks, row->site);
    PUT_COLUMN("prefix", &sites->stacks, row->caller == NO_CALLER ? JSON_NONE : row->caller);
    yajl_gen_map_close(json);
}

void firefox_put_tables(yajl_gen json, const struct sites *sites, struct firefox_strings *strings)
{
    SCOPED(free_guard) struct function_home *homes = find_function_homes(sites->query->profile);
    struct tables tables = {
        .json = json, .query = sites->query, .strings = strings, .homes = homes
    };
    vector_for_each (site, &sites->all)
        add_frame(&tables, site);

    json_put_each(json, "libs", site, &tables.libs, write_lib(&tables, *site));
    json_put_map(json, "shared");
    put_files(&tables);
    put_functions(&tables);
    put_frames(&tables);
    put_stacks(json, sites);
    json_put_each(json, "stringArray", text, strings, json_name(json, *text));
    yajl_gen_map_close(json);

    site_table_deinit(&tables.libs);
    site_table_deinit(&tables.sources);
    site_table_deinit(&tables.symbols);
    site_table_deinit(&tables.funcs);
    vector_deinit(&tables.frames);
}
