// Names frames on a thread of its own, so that a large debug file never holds up samples.
#pragma once

#include "base/kernel_list.h"
#include "module/module.h"
#include "record/time/timeline.h"
#include "symbols/labels.h"

struct name_request {
    /** NULL for the kernel. It must outlive the namer. */
    struct module *module;
    module_id module_id;
    frame_id frame;
    uint64_t svma;
    uint64_t start_svma;
    /** NULL, or on the heap. The namer takes it over. */
    struct labels *labels;
    struct call_evidence call;
    /** The frame stands for some place in the function, so it has no inlined calls. */
    bool is_whole_function;
};

struct namer;

MUST_CHECK struct error *namer_create(const struct timeline *timeline, bool use_dwarf,
                                      struct namer **ret);
void namer_destroy(struct namer *namer);
/** Borrows `list`, and reads it when first asked about the kernel. The default is /proc's. */
void namer_use_kernel_list(struct namer *namer, const struct kernel_list *list);

void namer_ask(struct namer *namer, struct name_request request);
/** Takes over the module, and destroys it once what was asked about it is answered. */
void namer_retire(struct namer *namer, struct module *module, module_id id);
/** Hands over what was asked, and puts the names that are ready into the profile. */
void namer_exchange(struct namer *namer);
/** Likewise, but waits a moment. Returns whether all that was asked is answered. */
bool namer_await(struct namer *namer);
/** Likewise, but waits for every name. */
void namer_finish(struct namer *namer);
