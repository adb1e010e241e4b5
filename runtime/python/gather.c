#include "runtime/python/gather.h"

#include "base/hash.h"
#include "base/text.h"
#include "runtime/python/objects.h"
#include "source/machine.h"
#include "source/system/futex.h"

#define WORD sizeof(uint64_t)
/** Codes that are read together. With their strings they fit in a peek. */
#define BATCH_CODES 20
/** A sample may be dropped, and its findings with it. */
#define TELLINGS 3
#define MAX_LINE_TABLE_BYTES (1 * MIB)
#define KEYED_TABLE_BYTES 64
/** Past this, the recorder has to read code for itself. */
#define MAX_FINDINGS_BYTES (1 * MIB)
/** Without the signature that a return address may have on AArch64. */
#define ADDRESS_MASK (UINT64_MAX >> 16)
/** A thread's name is read in its 1st, 2nd, 4th... reading, and then in one of so many. */
#define READINGS_A_NAME 256
#define SKIPS_WITHOUT_FRAMES 16
#define GIL_BYTES (5 * WORD + 2 * (sizeof(pthread_cond_t) + sizeof(pthread_mutex_t)))

/** The fields of a code object. */
struct code {
    uint64_t avma;
    uint64_t name;
    uint64_t file;
    uint64_t line_table;
    uint64_t first_line;
    uint64_t version;
    /** From 3.11 on, in bytes. */
    uint64_t size;
    uint64_t bytecode_copies;
};

static size_t code_header_size(const struct python_layout *layout)
{
    return layout->code.bytecode ?: layout->code.line_table + WORD;
}

static struct code read_code(struct peek *peek, const struct python_layout *layout, uint64_t avma)
{
    peek_struct(peek, avma, code_header_size(layout));
    struct code code = { avma, .name = peek_word(peek, avma + layout->code.name) };
    code.file = peek_word(peek, avma + layout->code.file);
    code.line_table = peek_word(peek, avma + layout->code.line_table);
    code.first_line = peek_uint(peek, avma + layout->code.first_line, 4);
    if (layout->code.version)
        code.version = peek_uint(peek, avma + layout->code.version, 4);
    if (layout->code.bytecode)
        code.size = 2 * peek_word(peek, avma + layout->object.size);
    if (layout->is_free_threaded && layout->code.bytecode_copies)
        code.bytecode_copies = peek_word(peek, avma + layout->code.bytecode_copies);
    return code;
}

static void want_strings(struct peek *peek, const struct code *code)
{
    peek_want(peek, code->name, USUAL_STRING_BYTES);
    peek_want(peek, code->file, USUAL_STRING_BYTES);
    peek_want(peek, code->line_table, USUAL_STRING_BYTES);
}

/**
 * From 3.12 on, each new code object has a new version. Before, one that follows a freed one may
 * have all of its pointers too, so only what they point at tells them apart.
 */
static uint64_t key_of(struct peek *peek, const struct python_layout *layout,
                       const struct code *code)
{
    uint64_t key = hash_bytes(code, offsetof(struct code, bytecode_copies));
    if (layout->code.version)
        return key;
    struct python_text text;
    python_read_text(peek, layout, code->name, &text);
    key = hash_combine(key, hash_bytes(text.text, text.length));
    python_read_text(peek, layout, code->file, &text);
    key = hash_combine(key, hash_bytes(text.text, text.length));
    uint8_t table[KEYED_TABLE_BYTES];
    uint64_t size = peek_word(peek, code->line_table + layout->object.size);
    peek_copy(peek, code->line_table + layout->object.bytes, table, MIN(size, sizeof table));
    return hash_combine(key + size, hash_bytes(table, MIN(size, sizeof table)));
}

static uint32_t append_text(struct peek *peek, const struct python_layout *layout, uint64_t avma,
                            struct byte_vector *ret)
{
    struct python_text text;
    python_read_text(peek, layout, avma, &text);
    vector_append(ret, text.text, text.length);
    return (uint32_t)text.length;
}

static void describe(struct peek *peek, const struct python_layout *layout, const struct code *code,
                     uint64_t key, struct byte_vector *ret)
{
    size_t at = ret->count;
    struct found_code found = { key, .first_line = (uint32_t)code->first_line };
    vector_extend_to(ret, at + sizeof found);
    found.name_size = append_text(peek, layout, code->name, ret);
    found.file_size = append_text(peek, layout, code->file, ret);
    size_t table_at = ret->count;
    python_read_bytes(peek, layout, code->line_table, MAX_LINE_TABLE_BYTES, ret);
    found.table_size = (uint32_t)(ret->count - table_at);
    memcpy(ret->items + at, &found, sizeof found);
}

bool python_describe_code(const struct python_layout *layout, pid_t tid, uint64_t avma,
                          struct byte_vector *ret)
{
    struct peek peek;
    peek_init(&peek, tid, 0, (struct span){ 0 });
    struct code code = read_code(&peek, layout, avma);
    uint64_t key = key_of(&peek, layout, &code);
    describe(&peek, layout, &code, key, ret);
    // The process runs on, and may have freed it meanwhile.
    peek_forget(&peek);
    code = read_code(&peek, layout, avma);
    return key_of(&peek, layout, &code) == key && !peek.failed;
}

/** Returns whether findings should describe that code, and counts it if so. */
static bool is_news(struct python_memo *memo, uint64_t key)
{
    uint32_t *told = &memo->told[key % ARRAY_SIZE(memo->told)];
    uint32_t untold = (uint32_t)(key >> 32) & ~UINT32_C(3);
    if (*told - untold > TELLINGS)
        *told = untold;
    if (*told - untold == TELLINGS)
        return false;
    ++*told;
    return true;
}

/** One reading. */
struct gathering {
    struct peek *peek;
    const struct python_layout *layout;
    struct python_memo *memo;
    struct byte_vector *findings;
    /** Where the next frame goes in them, and where they must end. */
    size_t frame_at;
    size_t limit;
};

struct batch {
    size_t count;
    struct code codes[BATCH_CODES];
    uint64_t keys[BATCH_CODES];
};

static size_t find_in_batch(const struct batch *batch, uint64_t avma)
{
    size_t i = 0;
    while (i < batch->count && batch->codes[i].avma != avma)
        i++;
    return i;
}

static uint64_t bytecode_copy_slot(const struct code *code, const struct raw_frame *frame)
{
    return code->bytecode_copies + WORD + frame->bytecode_copy * WORD;
}

static int64_t find_offset(struct peek *peek, const struct python_layout *layout,
                           const struct code *code, const struct raw_frame *frame)
{
    if (!layout->code.bytecode)
        return (int64_t)frame->instruction;
    uint64_t start = frame->bytecode_copy ? peek_word(peek, bytecode_copy_slot(code, frame))
                                          : code->avma + layout->code.bytecode;
    // A frame that is still being filled in may have the instruction of an earlier one.
    uint64_t offset = frame->instruction - start;
    peek->failed |= offset + 2 > code->size + 2;
    return (int64_t)offset;
}

/** Reads the code of as many of the first frames as fit in a batch, and returns their number. */
static size_t read_batch(struct gathering *gathering, const struct raw_frame *frames, size_t count,
                         struct batch *ret)
{
    struct peek *peek = gathering->peek;
    const struct python_layout *layout = gathering->layout;
    peek_forget(peek);
    size_t taken = ret->count = 0;
    for (; taken < count && ret->count < BATCH_CODES; taken++) {
        if (find_in_batch(ret, frames[taken].code_avma) == ret->count) {
            ret->codes[ret->count++].avma = frames[taken].code_avma;
            peek_want(peek, frames[taken].code_avma, code_header_size(layout));
        }
    }
    peek_fetch(peek);
    for (size_t i = 0; i < ret->count; i++) {
        ret->codes[i] = read_code(peek, layout, ret->codes[i].avma);
        if (!layout->code.version)
            want_strings(peek, &ret->codes[i]);
    }
    for (const struct raw_frame *frame = frames; frame < frames + taken; frame++)
        if (frame->bytecode_copy)
            peek_want(peek,
                      bytecode_copy_slot(&ret->codes[find_in_batch(ret, frame->code_avma)], frame),
                      WORD);
    peek_fetch(peek);
    for (size_t i = 0; i < ret->count; i++)
        ret->keys[i] = key_of(peek, layout, &ret->codes[i]);
    return taken;
}

static void tell_news(struct gathering *gathering, const struct batch *batch)
{
    bool tells[BATCH_CODES];
    for (size_t i = 0; i < batch->count; i++)
        if ((tells[i] = is_news(gathering->memo, batch->keys[i])))
            want_strings(gathering->peek, &batch->codes[i]);
    peek_fetch(gathering->peek);
    for (size_t i = 0; i < batch->count; i++)
        if (tells[i] && gathering->findings->count < gathering->limit)
            describe(gathering->peek, gathering->layout, &batch->codes[i], batch->keys[i],
                     gathering->findings);
}

static void add_frames(struct gathering *gathering, const struct raw_frames *frames)
{
    struct byte_vector *findings = gathering->findings;
    vector_extend_to(findings, findings->count + frames->count * sizeof(struct found_frame));
    for (size_t done = 0; done < frames->count && !gathering->peek->failed;) {
        struct batch batch;
        size_t end =
            done + read_batch(gathering, frames->items + done, frames->count - done, &batch);
        for (; done < end; done++) {
            const struct raw_frame *frame = &frames->items[done];
            size_t i = find_in_batch(&batch, frame->code_avma);
            struct found_frame found = { frame->anchor, frame->code_avma, batch.keys[i],
                                         find_offset(gathering->peek, gathering->layout,
                                                     &batch.codes[i], frame) };
            memcpy(findings->items + gathering->frame_at, &found, sizeof found);
            gathering->frame_at += sizeof found;
        }
        if (!gathering->peek->failed)
            tell_news(gathering, &batch);
    }
}

/** A thread of the module `threading` begins in Thread._bootstrap(self). */
static void read_name(struct peek *peek, const struct python_layout *layout,
                      const struct raw_frame *root, struct found_thread *ret)
{
    struct python_text text;
    struct code code = read_code(peek, layout, root->code_avma);
    python_read_text(peek, layout, code.name, &text);
    if (strcmp(text.text + prefix_length(text.text, "Thread."), "_bootstrap") != 0)
        return;
    uint64_t self = python_read_reference(peek, root->avma + layout->frame.locals);
    python_read_text(peek, layout, python_find_attribute(peek, layout, self, "_name"), &text);
    if (!peek->failed)
        memcpy(ret->name, text.text,
               text_cut_utf8(text.text, MIN(text.length, sizeof ret->name - 1)));
}

/** A blocked thread shows the first argument of its system call: here, a futex within the GIL. */
static uint64_t find_awaited_gil(struct peek *peek, const struct python *python,
                                 uint64_t interpreter, const struct sample_event *sample)
{
    uint64_t futex;
    if (!sample->in_kernel || sample->weight || !sample_register(sample, REGISTER_ARGUMENT, &futex))
        return 0;
    const struct python_layout *layout = &python->layout;
    uint64_t gil = layout->runtime.gil ? python->runtime_avma + layout->runtime.gil
                                       : peek_word(peek, interpreter + layout->interpreter.gil);
    return futex - gil < GIL_BYTES ? gil : 0;
}

static bool may_be_in(struct address_range code, const struct sample_event *sample)
{
    uint64_t pc;
    if (sample_register(sample, REGISTER_IP, &pc) && range_contains(code, pc))
        return true;
    for (struct cursor words = cursor_over(sample->stack); cursor_left(&words);)
        if (range_contains(code, cursor_u64(&words) & ADDRESS_MASK))
            return true;
    return sample->stack_is_cut && !sample->trimmed_bytes;
}

/**
 * It spares the threads of native libraries a search among all states. Numbers can look like the
 * interpreter's addresses, and the loop has parts outside of its symbol.
 */
static bool is_worth_reading(const struct python *python, const struct sample_event *sample,
                             struct python_memo *memo)
{
    if (!memo->skips_left)
        return may_be_in(python->text, sample);
    memo->skips_left--;
    return may_be_in(python->loop, sample);
}

static struct found_thread read_thread(struct gathering *gathering, const struct python *python,
                                       const struct sample_event *sample)
{
    struct peek *peek = gathering->peek;
    struct python_memo *memo = gathering->memo;
    SCOPED(vector_guard) struct raw_frames frames = { 0 };
    python_walk(peek, python, sample, &memo->walk, &frames);
    memo->skips_left = frames.count || peek->failed ? 0 : SKIPS_WITHOUT_FRAMES;
    if (!peek->failed)
        add_frames(gathering, &frames);
    struct found_thread thread = { memo->walk.state,
                                   .frame_count = peek->failed ? 0 : (uint32_t)frames.count,
                                   .is_unread = peek->failed };
    peek->failed = false;
    uint64_t gil = find_awaited_gil(peek, python, memo->walk.interpreter, sample);
    thread.awaits_gil = gil;
    if (gil && !python->layout.is_free_threaded) {
        thread.gil_avma = gil;
        if ((uint32_t)peek_word(peek, gil + GIL_LOCKED_OFFSET))
            thread.gil_holder = peek_word(peek, gil + GIL_HOLDER_OFFSET);
    }
    if (thread.frame_count) {
        thread.is_on_stack = python_walk_is_on_stack(peek, thread.state, frames.items);
        uint64_t number = ++memo->readings;
        if (!(number & (number - 1)) || number % READINGS_A_NAME == 0)
            read_name(peek, gathering->layout, &vector_last(&frames), &thread);
    }
    return thread;
}

void python_gather(const struct python *python, pid_t tid, const struct sample_event *sample,
                   uint64_t sp, struct python_memo *memo, struct byte_vector *ret)
{
    size_t at = ret->count;
    struct found_thread thread = { 0 };
    vector_extend_to(ret, at + sizeof thread);
    if (!is_worth_reading(python, sample, memo))
        return;
    struct peek peek;
    peek_init(&peek, tid, sp, sample->stack);
    struct gathering gathering = { &peek, &python->layout, memo,
                                   ret,   ret->count,      at + MAX_FINDINGS_BYTES };
    thread = read_thread(&gathering, python, sample);
    if (thread.is_unread)
        ret->count = at + sizeof thread;
    memcpy(ret->items + at, &thread, sizeof thread);
}
