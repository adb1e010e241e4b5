#include "runtime/python/layout.h"

#define COOKIE "xdebugpy"
/** From the end of a PyTypeObject to `ht_cached_keys`. */
#define SHARED_KEYS_PAST_TYPE 464

// clang-format off

static const struct python_layout older[] = {
    { 9,  .runtime = { 32, 352 }, .interpreter = { 0, 8, 0 },    .thread = { 8, 24, 176 },
      .frame = { 24, 32, 104, 360, .generator = 96 }, .code = { 112, 104, 40, .line_table = 120 },
      .object = { 8, 16, 32 }, .string = { 32, 16, 48 }, .dict = { 32, 40 } },
    { 10, .runtime = { 32, 352 }, .interpreter = { 0, 8, 0 },    .thread = { 8, 24, 176 },
      .frame = { 24, 32, 96, 352, .generator = 88 }, .code = { 112, 104, 40, .line_table = 120 },
      .object = { 8, 16, 32 }, .string = { 32, 16, 48 }, .dict = { 32, 40 } },
    { 11, .runtime = { 40, 360 }, .interpreter = { 0, 16, 0 },   .thread = { 8, 56, 152 },
      .frame = { 48, 32, 56, 72, 68, .owner = 69 }, .code = { 128, 112, 72, 136, .bytecode = 184 },
      .object = { 8, 16, 32 }, .string = { 32, 16, 48 }, .dict = { 32, 40 },
      .cframe = { 16, 8 }, .shared_keys = 872 },
    { 12, .runtime = { 40, 0 },   .interpreter = { 0, 72, 384 }, .thread = { 8, 56, 136 },
      .frame = { 8, 0, 56, 72, .owner = 70 }, .code = { 128, 112, 68, 136, 192, .version = 92 },
      .object = { 8, 16, 32 }, .string = { 32, 16, 40 }, .dict = { 32, 40 },
      .cframe = { 8, 0 }, .shared_keys = 880 },
};

#define FIRST_SELF_DESCRIBED 13
#define SELF_DESCRIBED_COUNT 3
#define FIELD(name) offsetof(struct python_layout, name)

/** Which word of _Py_DebugOffsets has each field, or its neighbour; 0 where there is none. */
static const struct {
    size_t field;
    uint8_t word[SELF_DESCRIBED_COUNT];
    int16_t distance;
} described[] = {
    //                             3.13 3.14 3.15
    { FIELD(runtime.interpreters), { 5,   5,   5 }, 0 },
    { FIELD(interpreter.next),     { 8,   8,   8 }, 0 },
    { FIELD(interpreter.threads),  { 9,   9,   9 }, 0 },
    { FIELD(interpreter.gil),      { 14,  15,  15 }, 0 },
    { FIELD(thread.next),          { 21,  24,  24 }, 0 },
    { FIELD(thread.frame),         { 23,  26,  26 }, 0 },
    { FIELD(thread.pthread),       { 24,  27,  30 }, 0 },
    { FIELD(frame.previous),       { 29,  32,  40 }, 0 },
    { FIELD(frame.code),           { 30,  33,  41 }, 0 },
    { FIELD(frame.instruction),    { 31,  34,  42 }, 0 },
    { FIELD(frame.locals),         { 32,  35,  43 }, 0 },
    { FIELD(frame.owner),          { 33,  36,  44 }, 0 },
    { FIELD(frame.bytecode_copy),  { 0,   38,  46 }, 0 },
    { FIELD(code.file),            { 35,  40,  48 }, 0 },
    { FIELD(code.name),            { 37,  42,  50 }, 0 },
    { FIELD(code.line_table),      { 38,  43,  51 }, 0 },
    { FIELD(code.first_line),      { 39,  44,  52 }, 0 },
    { FIELD(code.version),         { 41,  46,  54 }, -4 }, // before co_localsplusnames
    { FIELD(code.bytecode),        { 43,  48,  56 }, 0 },
    { FIELD(code.bytecode_copies), { 0,   49,  57 }, 0 },
    { FIELD(object.type),          { 45,  51,  59 }, 0 },
    { FIELD(shared_keys),          { 46,  52,  60 }, SHARED_KEYS_PAST_TYPE },
    { FIELD(dict.keys),            { 57,  67,  79 }, 0 },
    { FIELD(dict.values),          { 58,  68,  80 }, 0 },
    { FIELD(object.size),          { 65,  75,  87 }, 0 },
    { FIELD(object.bytes),         { 66,  76,  88 }, 0 },
    { FIELD(string.state),         { 68,  78,  90 }, 0 },
    { FIELD(string.length),        { 69,  79,  91 }, 0 },
    { FIELD(string.ascii),         { 70,  80,  92 }, 0 },
};

// clang-format on

const struct python_layout *python_layout_of_version(unsigned minor)
{
    for (size_t i = 0; i < ARRAY_SIZE(older); i++)
        if (older[i].minor == minor)
            return &older[i];
    return NULL;
}

bool python_layout_read(struct span runtime, struct python_layout *ret)
{
    *ret = (struct python_layout){ 0 };
    struct cursor head = cursor_over(runtime);
    struct span cookie = cursor_span(&head, strlen(COOKIE));
    uint64_t version = cursor_u64(&head);
    ret->is_free_threaded = cursor_u64(&head);
    if (head.failed || memcmp(cookie.data, COOKIE, cookie.size) != 0)
        return false;
    ret->minor = (uint8_t)(version >> 16);
    // The words move until the first release candidate.
    size_t column = (size_t)ret->minor - FIRST_SELF_DESCRIBED;
    if (version >> 24 != 3 || column >= SELF_DESCRIBED_COUNT || (version & 0xf0) < 0xc0)
        return false;
    for (size_t i = 0; i < ARRAY_SIZE(described); i++) {
        if (!described[i].word[column])
            continue;
        struct cursor word = cursor_at(runtime, described[i].word[column] * sizeof(uint64_t));
        uint64_t offset = cursor_u64(&word) + (uint64_t)described[i].distance;
        if (word.failed || offset > UINT16_MAX)
            return false;
        memcpy((char *)ret + described[i].field, &(uint16_t){ (uint16_t)offset }, sizeof(uint16_t));
    }
    // Each lies in the part of its struct that is read at once.
    return ret->frame.owner < ret->frame.locals && ret->code.file < ret->code.line_table &&
           ret->string.state < ret->string.ascii && ret->object.type < ret->object.size;
}
