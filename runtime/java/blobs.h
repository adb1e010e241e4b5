// The pieces of a JVM's code cache, which HotSpot calls blobs: compiled methods and stubs.
#pragma once

#include "base/address.h"
#include "runtime/java/unloading.h"

#define MAX_CODE_HEAPS 4

enum blob_kind {
    BLOB_METHOD,
    BLOB_STUB,
    BLOB_DISPATCH, // it jumps on, and leaves the stack as it is
    BLOB_ADAPTER,  // it moves arguments between interpreted and compiled code
    BLOB_DEOPTIMISER,
};

/** The compiler has noted what is inlined at this place: at each call, and at some others. */
struct scope_point {
    /** From the start of the code. */
    uint32_t offset;
    uint32_t scope;
};

struct blob {
    struct address_range avmas;
    enum blob_kind kind;
    char *name;
    /** With the return address. It may be 0 in a stub that has a frame. */
    uint32_t frame_size;
    struct sighting sighting;
    /** For the caller: what it has cached about addresses in here. */
    struct u64_vector keys;

    // Only of a method.
    uint64_t method;
    uint64_t code_avma;
    /** Up to here, it has no frame; and from there on, all of it. */
    uint64_t entry_avma;
    uint64_t body_avma;
    /** A frame that is to be deoptimised returns to one of these, and keeps the true address. */
    uint64_t deopt_avmas[2];
    uint32_t true_return_offset;
    VECTOR(struct scope_point) points;

    // Private.
    uint64_t identity;
    struct byte_vector scopes;
    struct byte_vector metadata;
};

/** Start with a zeroed one, and set the first two fields. */
struct blobs {
    /** Called before a blob is dropped because it has gone. */
    void (*on_drop)(void *context, const struct blob *blob);
    void *context;

    struct code_heap {
        struct address_range avmas;
        /** A byte for each segment: how many to go back, towards the start of its block. */
        uint64_t map_avma;
        uint8_t segment_bits;
    } heaps[MAX_CODE_HEAPS];
    /** In order. */
    VECTOR(struct blob_entry {
        uint64_t end;
        struct blob *blob;
    })
    all;
};

void blobs_clear(struct blobs *blobs);

/** The one at `avma` as of this look, or NULL. Valid until the next call. */
struct blob *blobs_find(struct blobs *blobs, struct vm *vm, uint64_t avma);

/** The first point at `avma` or after it, or NULL. */
const struct scope_point *blob_next_point(const struct blob *blob, uint64_t avma);

/** A method, and where it is in its bytecodes. */
struct scope {
    uint64_t method;
    int64_t bytecode_index;
    /** That of the method that it is inlined into, or 0. */
    uint32_t outer;
};

/** Its method is 0 if the blob has no such scope. */
struct scope blob_scope(const struct blob *blob, const struct vm *vm, uint32_t scope);
