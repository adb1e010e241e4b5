// LLVM's sample profile, as text: counts by line from the start of each function, nested as the
// calls were inlined. "Sample Profile Text Format" in clang's manual describes it.
#include <inttypes.h>

#include "base/map.h"
#include "base/text.h"
#include "pgo/blocks.h"
#include "pgo/format.h"
#include "symbols/dwarf/reader.h"

/** Counts are whole numbers, and a long block may have one sample. */
#define COUNTS_A_SAMPLE 256
#define LINE_OFFSET_MASK 0xffff

/** A function, or one inlined call of it, or the target of a call. */
struct body {
    const char *name;
    uint64_t total;
    /** struct line, by its offset and discriminator. */
    struct map lines;
};

struct bodies {
    VECTOR_FIELDS(struct body);
};

struct line {
    /** Else it has only inlined calls. */
    bool has_code;
    uint64_t count;
    struct bodies targets;
    struct bodies inlined;
};

struct writer {
    const struct binary *binary;
    struct problems problems;
    struct dwarf_reader *dwarf;
    struct instructions code;
    struct compiler_places places;
    struct compiler_places callee;
    /** The heat that has found its line. */
    double placed;
    bool has_discriminators;
};

static void body_deinit(struct body *body)
{
    map_for_each (entry, &body->lines) {
        struct line *line = entry->value;
        vector_for_each (inlined, &line->inlined)
            body_deinit(inlined);
        vector_deinit(&line->inlined);
        vector_deinit(&line->targets);
    }
    map_free_all(&body->lines);
}

static struct body *body_named(struct bodies *bodies, const char *name)
{
    vector_for_each (body, bodies)
        if (!strcmp(body->name, name))
            return body;
    vector_push(bodies, { .name = name });
    return &vector_last(bodies);
}

/** A discriminator packs its base, and then how many copies unrolling has made, in 1, 7 or 14 bits.
 */
static uint32_t take_component(uint32_t *packed)
{
    uint32_t bits = *packed >> 1;
    bool is_zero = *packed & 1, is_long = bits & 0x20;
    *packed >>= is_zero ? 1 : is_long ? 14 : 7;
    return is_zero ? 0 : (bits & 0x1f) | (is_long ? bits >> 1 & 0xfe0 : 0);
}

static uint32_t copies_of(struct compiler_place place)
{
    take_component(&place.discriminator);
    return take_component(&place.discriminator) ?: 1;
}

static struct line *line_of(struct body *body, struct compiler_place place)
{
    uint64_t offset = (place.line - place.first_line) & LINE_OFFSET_MASK;
    uint64_t key = offset << 32 | take_component(&place.discriminator);
    struct line *line = map_get(&body->lines, key);
    if (!line)
        map_put(&body->lines, key, line = xcalloc(1, sizeof *line));
    return line;
}

static uint64_t count_of(double heat)
{
    return (uint64_t)(heat * COUNTS_A_SAMPLE + 0.5);
}

static void add_target(struct writer *writer, struct line *line, uint64_t svma, double heat)
{
    if (!count_of(heat))
        return;
    dwarf_reader_lookup_for_compiler(writer->dwarf, svma, &writer->callee);
    if (writer->callee.count)
        body_named(&line->targets, writer->callee.items->linkage_name)->total += count_of(heat);
}

/** Where a register holds the target, the stacks tell what it was. */
static void add_targets(struct writer *writer, struct line *line, const struct instruction *call)
{
    struct destination to = call->transfer.to;
    if (to.svma && !to.is_slot) {
        add_target(writer, line, to.svma, call->heat);
        return;
    }
    struct hits callees =
        hits_within(&writer->binary->calls,
                    (struct address_range){ call->svma, call->svma + call->transfer.size });
    double samples = 0;
    vector_for_each (callee, &callees)
        samples += callee->samples;
    vector_for_each (callee, &callees)
        add_target(writer, line, callee->callee_svma, call->heat * callee->samples / samples);
}

static void add_instruction(struct writer *writer, struct body *body,
                            const struct instruction *instruction)
{
    struct compiler_places *places = &writer->places;
    dwarf_reader_lookup_for_compiler(writer->dwarf, instruction->svma, places);
    vector_for_each (place, places)
        if (!place->first_line)
            return;
    if (!places->count)
        return;
    writer->placed += instruction->heat;
    body->name = body->name ?: places->items->linkage_name;
    uint64_t count = count_of(instruction->heat);
    struct compiler_place *place = places->items;
    for (body->total += count; place < &vector_last(places); place++) {
        body = body_named(&line_of(body, *place)->inlined, place[1].linkage_name);
        body->total += count;
    }
    if (!place->line) // merged from several
        return;
    writer->has_discriminators |= place->discriminator != 0;
    struct line *line = line_of(body, *place);
    line->has_code = true;
    line->count = MAX(line->count, count * copies_of(*place));
    if (instruction->transfer.kind == TRANSFER_CALL)
        add_targets(writer, line, instruction);
}

static void print_name(FILE *out, const char *before, const struct body *body)
{
    fputs(before, out);
    text_print(out, body->name);
    fprintf(out, ":%" PRIu64, body->total);
}

static void print_offset(FILE *out, int depth, uint64_t key)
{
    fprintf(out, (uint32_t)key ? "%*s%u.%u:" : "%*s%u:", depth, "", (unsigned)(key >> 32),
            (unsigned)key);
}

static void print_lines(FILE *out, const struct body *body, int depth)
{
    SCOPED(vector_guard) struct u64_vector keys = { 0 };
    map_for_each (entry, &body->lines)
        vector_push(&keys, entry->key);
    vector_sort(&keys, compare_u64);
    vector_for_each (key, &keys) {
        const struct line *line = map_get(&body->lines, *key);
        if (line->has_code) {
            print_offset(out, depth, *key);
            fprintf(out, " %" PRIu64, line->count);
            vector_for_each (target, &line->targets)
                print_name(out, " ", target);
            fputc('\n', out);
        }
        vector_for_each (inlined, &line->inlined) {
            print_offset(out, depth, *key);
            print_name(out, " ", inlined);
            fputc('\n', out);
            print_lines(out, inlined, depth + 1);
        }
    }
}

/** LLVM adds up the entries of one name, as for a function's cold part. */
static void write_function(struct writer *writer, FILE *out, struct address_range function)
{
    SCOPED(body_deinit) struct body body = { 0 };
    blocks_estimate(writer->binary, function, &writer->code);
    vector_for_each (instruction, &writer->code)
        add_instruction(writer, &body, instruction);
    if (!body.total)
        return;
    print_name(out, "", &body);
    fprintf(out, ":%" PRIu64 "\n", count_of(writer->code.items->heat));
    print_lines(out, &body, 1);
}

static void writer_deinit(struct writer *writer)
{
    dwarf_reader_destroy(writer->dwarf);
    problems_deinit(&writer->problems);
    vector_deinit(&writer->code);
    vector_deinit(&writer->places);
    vector_deinit(&writer->callee);
}

static struct error *advise_flags(struct error *error)
{
    return error_advise(error, "Build it with clang -gline-tables-only -fdebug-info-for-profiling, "
                               "and record again.");
}

static struct error *write_llvm_sample(const struct pgo_job *job, const struct binary *binary)
{
    SCOPED(writer_deinit) struct writer writer = { .binary = binary };
    writer.dwarf = dwarf_reader_create(binary->module, &writer.problems);
    struct symbol function;
    for (uint64_t svma = 0; writer.dwarf && binary_next_function(binary, &svma, &function);)
        write_function(&writer, job->out, symbol_range(function));
    vector_for_each (problem, &writer.problems)
        job->warn(TAKE(*problem));

    const char *path = binary->module->path;
    if (writer.placed <= 0)
        return advise_flags(
            error_create("%s lacks line tables with the first line of each function", path));
    if (writer.placed < 0.9 * binary->samples)
        job->warn(advise_flags(error_create("%.0f%% of the samples of %s have no line tables",
                                            100 - 100 * writer.placed / binary->samples, path)));
    else if (!writer.has_discriminators)
        job->warn(advise_flags(
            error_create("the line tables of %s do not tell the blocks of a line apart", path)));
    return NULL;
}

const struct pgo_format llvm_sample_format = { "llvm-sample", ".sampleprof", .takes_several = true,
                                               .write = write_llvm_sample };
