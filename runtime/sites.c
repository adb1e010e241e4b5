#include "runtime/sites.h"

#include "base/hash.h"

void jit_sites_deinit(struct jit_sites *sites)
{
    id_index_deinit(&sites->index);
    vector_deinit(sites);
}

struct jit_site *jit_sites_get(struct jit_sites *sites, uint64_t avma, uint64_t region_avma)
{
    id_index_for_each_match (id, &sites->index, hash_u64(avma))
        if (sites->items[id].avma == avma)
            return &sites->items[id];
    id_index_add(&sites->index, hash_u64(avma), sites->count);
    vector_push(sites, { .avma = avma, .region_avma = region_avma });
    return &vector_last(sites);
}

static void name_site(const struct jit_site *site, const struct jit_code *code,
                      struct profile *profile, module_id module)
{
    const char *file;
    struct profile_place place = { .line = jit_code_line(code, site->avma, &file) };
    place.function = profile_intern_function(profile, code->name, module);
    place.file = profile_intern_string(profile, file);
    profile_name_frame(profile, site->frame, &place, 1);
}

bool jit_site_update(struct jit_site *site, const struct jit_code *code, struct profile *profile,
                     module_id module)
{
    // A frame with no name is kept: the JIT was only late to write it down.
    bool is_replaced = site->code_id;
    if (is_replaced || !site->frame)
        site->frame = profile_add_frame(profile, FRAME_KIND_JIT, module, site->avma,
                                        code ? code->avmas.start : site->region_avma);
    site->code_id = code ? code->id : 0;
    if (code)
        name_site(site, code, profile, module);
    return is_replaced;
}

void jit_sites_copy_rows(struct jit_sites *sites, struct copier *copier)
{
    id_index_deinit(&sites->index);
    size_t kept = 0;
    vector_for_each (site, sites) {
        if (!copier_has_frame(copier, site->frame))
            continue;
        site->frame = copy_frame(copier, site->frame);
        id_index_add(&sites->index, hash_u64(site->avma), kept);
        sites->items[kept++] = *site;
    }
    sites->count = kept;
}
