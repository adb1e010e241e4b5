#include "runtime/python/objects.h"

#define WORD sizeof(uint64_t)
#define MAX_UTF8_BYTES 4
#define MAX_ATTRIBUTES 256
/** Of `tp_dictoffset`, before 3.11. */
#define OLD_DICT_OFFSET 288

/** The bits of a string's state, from its `kind` on. */
enum {
    STRING_KIND = 7, // bytes for each character
    STRING_IS_COMPACT = 8,
    STRING_IS_ASCII = 16,
};

static void append_character(struct python_text *text, uint32_t character)
{
    char *at = text->text + text->length;
    // A byte of a path that is not UTF-8 is kept as a lone surrogate.
    if (character < 0x80 || (character >= 0xdc80 && character <= 0xdcff)) {
        *at = (char)character;
        text->length++;
        return;
    }
    unsigned more = character < 0x800 ? 1 : character < 0x10000 ? 2 : 3;
    text->length += 1 + more;
    *at++ = (char)(0xff80U >> more | character >> 6 * more);
    while (more--)
        *at++ = (char)(0x80 | (character >> 6 * more & 0x3f));
}

void python_read_text(struct peek *peek, const struct python_layout *layout, uint64_t avma,
                      struct python_text *ret)
{
    peek_load(peek, avma, layout->string.ascii,
              (struct address_range){ avma, avma + USUAL_STRING_BYTES });
    bool is_shifted = layout->is_free_threaded && layout->minor >= 14;
    uint64_t state = peek_uint(peek, avma + layout->string.state, 2) >> (is_shifted ? 8 : 2);
    uint64_t length = peek_word(peek, avma + layout->string.length);
    size_t width = state & STRING_KIND;
    peek->failed |= (width != 1 && width != 2 && width != 4) || length > UINT32_MAX;
    length = peek->failed ? 0 : MIN(length, sizeof ret->text - 1);

    uint64_t data = avma + layout->string.ascii;
    if (!(state & STRING_IS_COMPACT) || !(state & STRING_IS_ASCII))
        data += (layout->minor < 12 ? 3 : 2) * WORD;
    if (!(state & STRING_IS_COMPACT))
        data = peek_word(peek, data);
    if (state & STRING_IS_ASCII) {
        peek_copy(peek, data, ret->text, ret->length = length);
    } else {
        peek_struct(peek, data, length * width);
        ret->length = 0;
        for (size_t i = 0; i < length && ret->length + MAX_UTF8_BYTES < sizeof ret->text; i++)
            append_character(ret, (uint32_t)peek_uint(peek, data + i * width, width));
    }
    ret->text[ret->length] = '\0';
}

void python_read_bytes(struct peek *peek, const struct python_layout *layout, uint64_t avma,
                       size_t most, struct byte_vector *ret)
{
    uint64_t size = peek_word(peek, avma + layout->object.size);
    peek->failed |= size > UINT32_MAX;
    size = MIN(size, most);
    for (size_t done = 0, part; done < size && !peek->failed; done += part) {
        part = MIN(size - done, PEEK_BYTES);
        vector_reserve(ret, part);
        peek_copy(peek, avma + layout->object.bytes + done, ret->items + ret->count, part);
        ret->count += part;
    }
}

/** `values` is 0 where the entries of the keys hold them. */
struct attributes {
    uint64_t keys;
    uint64_t values;
};

static struct attributes find_attributes(struct peek *peek, const struct python_layout *layout,
                                         uint64_t avma)
{
    uint64_t type = peek_word(peek, avma + layout->object.type);
    uint64_t dict =
        peek_word(peek, layout->minor < 11         ? avma + peek_word(peek, type + OLD_DICT_OFFSET)
                        : layout->is_free_threaded ? avma - WORD
                                                   : avma - 3 * WORD);
    if (dict && dict % 2 == 0)
        return (struct attributes){ peek_word(peek, dict + layout->dict.keys),
                                    peek_word(peek, dict + layout->dict.values) };
    // Until someone asks for its __dict__, an instance has only values.
    uint64_t basic_size_avma = type + layout->object.size + 2 * WORD;
    uint64_t values = layout->minor == 11   ? peek_word(peek, avma - 4 * WORD)
                      : layout->minor == 12 ? dict + 1
                                            : avma + peek_word(peek, basic_size_avma);
    return (struct attributes){ peek_word(peek, type + layout->shared_keys), values };
}

/** Each entry ends with its key and its value. */
struct entries {
    uint64_t avma;
    uint64_t count;
    size_t size;
};

static struct entries find_entries(struct peek *peek, unsigned minor, uint64_t keys)
{
    peek_struct(peek, keys, 5 * WORD);
    if (minor < 11) {
        uint64_t slots = peek_word(peek, keys + WORD);
        return (struct entries){ keys + 5 * WORD + slots * (slots > UINT8_MAX ? 2 : 1),
                                 peek_word(peek, keys + 4 * WORD), 3 * WORD };
    }
    uint64_t index_bytes = UINT64_C(1) << peek_uint(peek, keys + WORD + 1, 1) % 64;
    bool has_hashes = !peek_uint(peek, keys + WORD + 2, 1);
    return (struct entries){ keys + 4 * WORD + index_bytes, peek_word(peek, keys + 3 * WORD),
                             (has_hashes ? 3 : 2) * WORD };
}

uint64_t python_find_attribute(struct peek *peek, const struct python_layout *layout, uint64_t avma,
                               const char *name)
{
    struct attributes attributes = find_attributes(peek, layout, avma);
    struct entries entries = find_entries(peek, layout->minor, attributes.keys);
    entries.count = MIN(entries.count, MAX_ATTRIBUTES);
    peek_struct(peek, entries.avma, entries.count * entries.size);
    for (size_t i = 0; i < entries.count && !peek->failed; i++) {
        uint64_t end = entries.avma + (i + 1) * entries.size;
        uint64_t key = peek_word(peek, end - 2 * WORD);
        if (!key)
            continue;
        struct python_text text;
        python_read_text(peek, layout, key, &text);
        if (strcmp(text.text, name) != 0)
            continue;
        size_t header = layout->minor >= 13 ? WORD : 0;
        return peek_word(peek,
                         attributes.values ? attributes.values + header + i * WORD : end - WORD);
    }
    return 0;
}
