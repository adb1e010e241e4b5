#include "runtime/labels/scan.h"

#include <byteswap.h>

#include "base/text.h"

/** The bits of a cookie that tell of its record. */
#define COOKIE_BITS (SPS_LABEL_HAS_TEXT_ | UINT16_MAX)

static bool read_text(const struct stack_memory *memory, unsigned word_size, uint64_t avma,
                      char ret[SPS_LABEL_TEXT_MAX + 1])
{
    for (size_t at = 0; at <= SPS_LABEL_TEXT_MAX; at += word_size) {
        uint64_t word;
        if (!stack_read(memory, avma + at, word_size, &word))
            return false;
        memcpy(ret + at, &word, word_size);
        if (memchr(&word, '\0', word_size)) {
            if (strlen(ret) == SPS_LABEL_TEXT_MAX)
                ret[text_cut_utf8(ret, SPS_LABEL_TEXT_MAX)] = '\0';
            return true;
        }
    }
    return false;
}

static void read_record(const struct unwind_input *input, uint64_t avma, uint64_t cookie,
                        struct label_records *records)
{
    const struct stack_memory *memory = &input->memory;
    const unsigned word_size = input->arch->address_size;
    vector_reserve(records, 1);
    struct label_record *record = &records->items[records->count];
    record->avmas = (struct address_range){ avma, avma + SPS_LABEL_WORDS_ * word_size };
    record->binding = (uint16_t)cookie;
    record->text[0] = '\0';
    if (!stack_read(memory, avma + word_size, word_size, &record->site_avma) ||
        !stack_read(memory, avma + 2 * word_size, word_size, &record->name_avma))
        return;
    if (cookie & SPS_LABEL_HAS_TEXT_) {
        if (!read_text(memory, word_size, record->avmas.end, record->text))
            return;
        record->avmas.end += sizeof record->text;
    }
    records->count++;
}

static void hide_under(struct label_records *records, uint64_t avma)
{
    size_t hidden = vector_count_up_to(records, avmas.start, avma - 1);
    vector_erase(records, 0, hidden);
}

uint64_t label_scan(const struct unwind_input *input, struct address_range avmas,
                    struct label_records *ret)
{
    const struct stack_memory memory = input->memory;
    const unsigned word_size = input->arch->address_size;
    const unsigned unused_bits = 64 - 8 * word_size;
    const uint64_t magic = (uint64_t)SPS_LABEL_MAGIC_ << unused_bits >> unused_bits;
    ret->count = 0;
    uint64_t avma = avmas.start;
    for (uint64_t word; avma < avmas.end && stack_read(&memory, avma, word_size, &word);
         avma += word_size) {
        uint64_t cookie = word ^ avma ^ magic;
        uint64_t guarded = bswap_64(word) >> unused_bits;
        if (UNLIKELY(cookie <= COOKIE_BITS))
            read_record(input, avma, cookie, ret);
        else if (UNLIKELY(guarded - avmas.start <= avma - avmas.start) && guarded % word_size == 0)
            hide_under(ret, guarded);
    }
    return avma;
}

bool label_is_bound_to(const struct label_record *record, const struct unwind_input *input,
                       uint64_t fp)
{
    const unsigned word_size = input->arch->address_size;
    uint64_t return_address;
    return stack_read(&input->memory, fp + word_size, word_size, &return_address) &&
           (uint16_t)(fp ^ return_address) == record->binding;
}
