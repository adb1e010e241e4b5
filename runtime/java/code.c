#include "runtime/java/code.h"

#include "base/alloc.h"
#include "runtime/java/compiled.h"
#include "runtime/java/moves.h"
#include "runtime/named_frames.h"

/** Past this, all is forgotten and read again. */
#define MAX_CACHED_BYTES (48 * MIB)
#define MAX_INLINING 128

struct cached_site {
    struct java_site site;
    /** NULL in the interpreter, which stays. */
    const struct blob *blob;
};

static uint64_t key_of(struct code_address address)
{
    return address.avma << 1 | address.is_return;
}

static void drop_sites(void *context, const struct blob *blob)
{
    struct java_code *code = context;
    vector_for_each (key, &blob->keys)
        free(map_remove(&code->sites, *key));
}

bool java_code_init(struct java_code *code)
{
    code->blobs = (struct blobs){ drop_sites, .context = code };
    code->avmas.start = vm_static(&code->vm, JVM_CODE_LOW);
    code->avmas.end = vm_static(&code->vm, JVM_CODE_HIGH);
    return code->avmas.start && code->avmas.start < code->avmas.end;
}

static void forget(struct java_code *code)
{
    map_free_all(&code->sites);
    blobs_clear(&code->blobs);
    methods_deinit(&code->methods);
    code->vm.cached_bytes = 0;
}

void java_code_deinit(struct java_code *code)
{
    forget(code);
    vector_deinit(&code->interpreter.codelets);
}

void java_code_enter(struct java_code *code, struct profile *profile, struct java_frames *frames)
{
    if (code->generation != frames->generation || code->vm.cached_bytes > MAX_CACHED_BYTES)
        forget(code);
    code->profile = profile;
    code->frames = frames;
    code->generation = frames->generation;
}

frame_id java_code_unknown(struct java_code *code)
{
    return java_stub_frame(code->frames, code->profile, 0, "[unknown]");
}

static struct profile_place place_in(struct java_code *code, struct method *method,
                                     int64_t bytecode_index)
{
    if (!method->function_id) {
        struct profile_place named =
            java_place(code->frames, code->profile, method->name, method->file);
        method->function_id = named.function;
        method->file_id = named.file;
    }
    return (struct profile_place){ .function = method->function_id,
                                   .file = method->file_id,
                                   .line = method_line(method, &code->vm, bytecode_index) };
}

frame_id java_code_interpreted(struct java_code *code, struct method *method, uint64_t bytecode)
{
    if (!method || is_in_doubt(&code->vm, method->sighting, CLASSES))
        return java_code_unknown(code);
    uint32_t index = bytecode ? (uint32_t)(bytecode - method->bytecodes.start) : 0;
    size_t position = vector_count_up_to(&method->frames, index, index);
    if (position && method->frames.items[position - 1].index == index)
        return method->frames.items[position - 1].frame;
    struct profile_place place = place_in(code, method, index);
    struct bytecode_frame added = {
        index, intern_named_frame(&code->frames->index, code->profile, FRAME_KIND_INTERPRETED,
                                  method->bytecodes.start + index, &place, 1)
    };
    vector_replace(&method->frames, position, 0, &added, 1);
    code->vm.cached_bytes += sizeof added;
    return added.frame;
}

/** Returns how many there are, the innermost first: the method alone, if the chain is damaged. */
static size_t list_scopes(const struct vm *vm, const struct blob *blob, uint32_t scope,
                          struct scope scopes[MAX_INLINING])
{
    size_t count = 0;
    for (; scope && count < MAX_INLINING; scope = scopes[count++].outer)
        scopes[count] = blob_scope(blob, vm, scope);
    if (count && !scope && scopes[count - 1].method == blob->method)
        return count;
    *scopes = (struct scope){ blob->method, ENTRY_INDEX, 0 };
    return 1;
}

static frame_id compiled_frame(struct java_code *code, struct blob *blob, uint64_t avma,
                               uint32_t scope)
{
    struct scope scopes[MAX_INLINING];
    struct profile_place places[MAX_INLINING];
    size_t count = list_scopes(&code->vm, blob, scope, scopes);
    for (size_t i = 0; i < count; i++) {
        struct scope inlined = scopes[count - 1 - i];
        struct method *method = methods_find(&code->methods, &code->vm, inlined.method);
        if (method) // the code may have outlived a method whose address is now another's
            blob->sighting.sure_from = MAX(blob->sighting.sure_from, method->sighting.sure_from);
        places[i] = method ? place_in(code, method, inlined.bytecode_index)
                           : java_place(code->frames, code->profile, "[unknown]", NULL);
    }
    return intern_named_frame(&code->frames->index, code->profile, FRAME_KIND_JIT, avma, places,
                              count);
}

static bool follows_call(const struct unwind_input *input, struct code_address address)
{
    uint64_t callee;
    return address.is_return &&
           input->arch->follows_call(input->arch, input->space, address.avma, &callee);
}

static struct java_site study_method(struct java_code *code, const struct unwind_input *input,
                                     struct blob *blob, struct code_address address)
{
    if (address.is_return &&
        (address.avma == blob->deopt_avmas[0] || address.avma == blob->deopt_avmas[1]))
        return (struct java_site){ SITE_DEOPTIMISED, java_code_unknown(code), .follows_call = true,
                                   .true_return_offset = blob->true_return_offset };
    const struct scope_point *point = blob_next_point(blob, address.avma);
    bool is_noted = address.is_return && point && blob->code_avma + point->offset == address.avma;
    struct compiled_place place =
        is_noted ? (struct compiled_place){ whole_frame(blob->frame_size), .scope = point->scope }
                 : compiled_place_at(input->arch, input->space, blob, address.avma);
    return (struct java_site){ SITE_METHOD,
                               place.is_in_stub
                                   ? java_stub_frame(code->frames, code->profile, address.avma,
                                                     "nmethod stub")
                                   : compiled_frame(code, blob, address.avma, place.scope),
                               place.layout,
                               .has_layout = true,
                               .is_guess = place.is_guess,
                               .follows_call = is_noted || follows_call(input, address) };
}

/** On AArch64, a stub pushes two words for its call of the JVM, and drops them right after it. */
static uint32_t pushed_for_call(const struct unwind_input *input, uint64_t return_avma)
{
    if (!input->arch->link)
        return 0;
    struct move move = move_at(input->arch, input->space, return_avma);
    return move.kind == MOVE_OTHER && move.sp_change == RECORD_SIZE ? RECORD_SIZE : 0;
}

static struct java_site study_stub(struct java_code *code, const struct unwind_input *input,
                                   struct blob *blob, struct code_address address)
{
    struct java_site site = { SITE_STUB, .has_layout = true,
                              .follows_call = follows_call(input, address) };
    const char *name = blob->name;
    if (address.is_return && address.avma == vm_static(&code->vm, JVM_CALL_STUB_RETURN)) {
        site.kind = SITE_CALL_STUB;
        site.follows_call = true;
        site.layout = whole_frame(RECORD_SIZE);
        site.layout.cfa_from_fp = true;
        name = "call_stub";
    } else if (blob->kind == BLOB_DISPATCH) {
        site.layout = no_frame(input->arch);
    } else if (blob->kind == BLOB_ADAPTER && !address.is_return) {
        site.kind = SITE_ADAPTER;
        site.has_layout = adapter_is_starting(input->arch, input->space, blob, address.avma,
                                              &site.layout.cfa_offset);
    } else if (address.is_return && blob->frame_size >= RECORD_SIZE) {
        site.layout = whole_frame(blob->frame_size + pushed_for_call(input, address.avma));
    } else {
        site.has_layout =
            input->arch->layout_from_exit(input->arch, input->space, address, &site.layout) ||
            (strstr(name, "unwind_exception") &&
             layout_from_rethrow(input->arch, input->space, address.avma, &site.layout));
    }
    // These are jumped to, and write their return address later. Until then, an old one is there.
    site.is_guess =
        !address.is_return && (blob->kind == BLOB_DEOPTIMISER || strcasestr(name, "exception") ||
                               strstr(name, "Safepoint"));
    if (blob->kind == BLOB_DEOPTIMISER)
        site.kind = SITE_DEOPTIMISER;
    site.frame = java_stub_frame(code->frames, code->profile, address.avma, name);
    return site;
}

static struct cached_site *add_site(struct java_code *code, const struct unwind_input *input,
                                    struct blob *blob, struct code_address address)
{
    struct cached_site made = { .blob = blob };
    const struct codelet *codelet = blob && strcmp(blob->name, "Interpreter") != 0
                                        ? NULL
                                        : interpreter_find(&code->interpreter, &code->vm,
                                                           input->arch, input->space, address.avma);
    if (codelet) {
        made = (struct cached_site){
            .site = { SITE_INTERPRETER,
                      java_stub_frame(code->frames, code->profile, address.avma, "Interpreter"),
                      .follows_call = true, // it jumps, with a return address of its choice
                      .codelet = (uint32_t)(codelet - code->interpreter.codelets.items) }
        };
    } else if (blob) {
        made.site =
            (blob->kind == BLOB_METHOD ? study_method : study_stub)(code, input, blob, address);
        vector_push(&blob->keys, key_of(address));
    } else {
        return NULL;
    }
    struct cached_site *added = xmemdup(&made, sizeof made);
    map_put(&code->sites, key_of(address), added);
    code->vm.cached_bytes += 2 * sizeof made;
    return added;
}

/** The process's own space reads through the sampled thread, which may have ended since. */
struct lasting_space {
    struct code_space space;
    struct code_space *own;
    struct java_code *code;
};

static bool find_in_own(struct code_space *space, uint64_t avma, struct code_site *ret)
{
    struct code_space *own = CONTAINER_OF(space, struct lasting_space, space)->own;
    return own->ops->find(own, avma, ret);
}

static struct span lasting_code_at(struct code_space *space, uint64_t avma)
{
    struct lasting_space *lasting = CONTAINER_OF(space, struct lasting_space, space);
    return range_contains(lasting->code->avmas, avma)
               ? vm_page_at(&lasting->code->vm, avma)
               : lasting->own->ops->code_at(lasting->own, avma);
}

__attribute__((noinline)) static const struct cached_site *
look_afresh(struct java_code *code, const struct unwind_input *sample, struct code_address address)
{
    static const struct code_space_ops ops = { .find = find_in_own, .code_at = lasting_code_at };
    struct lasting_space lasting = { *sample->space, sample->space, code };
    lasting.space.ops = &ops;
    const struct unwind_input *input =
        &(struct unwind_input){ .arch = sample->arch, .space = &lasting.space };
    if (range_contains(code->interpreter.avmas, address.avma))
        return add_site(code, input, NULL, address);
    struct blob *blob = blobs_find(&code->blobs, &code->vm, lookup_avma(address));
    if (!blob)
        return NULL;
    return map_get(&code->sites, key_of(address)) ?: add_site(code, input, blob, address);
}

struct java_site java_code_find(struct java_code *code, const struct unwind_input *input,
                                struct code_address address)
{
    const struct cached_site *found = map_get(&code->sites, key_of(address));
    if (UNLIKELY(!found || (found->blob && !is_trusted(&code->vm, found->blob->sighting, CODE))))
        found = look_afresh(code, input, address);
    if (!found)
        return (struct java_site){ .kind = SITE_UNKNOWN };
    struct java_site site = found->site;
    if (UNLIKELY(found->blob && is_in_doubt(&code->vm, found->blob->sighting, CODE))) {
        site.frame = java_code_unknown(code);
        site.is_guess = true;
    }
    return site;
}
