#include "tests/runtime/python/image.h"

#include <errno.h>

#include "base/text.h"
#include "profile/profile.h"
#include "runtime/python/codes.h"
#include "runtime/python/gather.h"

#define RUNTIME_BYTES (2 * KIB)
#define STACK_BYTES (2 * KIB)
/** Nothing is mapped below this. */
#define LEAST_AVMA (4 * KIB)

static struct span words;

static int read_memory(pid_t tid, uint64_t avma, void *buffer, size_t size, size_t *size_ret)
{
    (void)tid;
    if (avma < LEAST_AVMA)
        return EFAULT;
    memset(buffer, 0, *size_ret = size);
    for (struct cursor rest = cursor_over(words); cursor_left(&rest);) {
        uint64_t offset = cursor_u64(&rest) - avma, value = cursor_u64(&rest);
        for (size_t i = 0; i < sizeof value && offset + sizeof value < size + sizeof value; i++)
            if (offset + i < size)
                ((uint8_t *)buffer)[offset + i] = (uint8_t)(value >> 8 * i);
    }
    return 0;
}

static struct error *open_nothing(const char *path, int *fd_ret)
{
    *fd_ret = -1;
    return error_os(ENOENT, "cannot open %s", path);
}

static bool find_layout(pid_t tid, struct image_header header, struct python_layout *ret)
{
    const struct python_layout *known = python_layout_of_version((unsigned)header.minor);
    if (known) {
        *ret = *known;
        return true;
    }
    uint8_t runtime[RUNTIME_BYTES];
    size_t size = system_read_memory(tid, header.runtime_avma, runtime, sizeof runtime);
    return python_layout_read((struct span){ runtime, size }, ret);
}

static char *spell(const struct profile *profile, const char *name,
                   const struct anchored_frames *found)
{
    char *text = xasprintf("%s\n", name);
    // A fuzzer's stack can be deep, and each line copies the text.
    for (size_t count = MIN(found->count, 100), i = count; i--;) {
        const struct anchored_frame *frame = &found->items[i];
        const struct profile_place *place =
            &profile->places.items[profile->frames.items[frame->frame].first_place];
        bool begins = i + 1 == count || !frame->anchor || frame->anchor != frame[1].anchor;
        text_append(&text, "", "%s%s:%u\n", begins ? "|" : "",
                    profile_string(profile, profile->functions.items[place->function].name),
                    place->line);
    }
    return text;
}

char *describe_python_thread(pid_t tid, struct image_header header)
{
    struct python python = { .runtime_avma = header.runtime_avma };
    if (!find_layout(tid, header, &python.layout))
        return NULL;
    uint8_t stack[STACK_BYTES];
    struct sample_event sample = { .stack = { stack, system_read_memory(tid, header.sp, stack,
                                                                        sizeof stack) },
                                   .stack_is_cut = true };
    SCOPED(profile_guard) struct profile *profile = profile_create();
    SCOPED(python_frames_deinit) struct python_frames frames = { 0 };
    SCOPED(python_codes_forget)
    struct python_codes codes = { profile, &frames, .layout = &python.layout };
    SCOPED(vector_guard) struct byte_vector findings = { 0 };
    SCOPED(vector_guard) struct anchored_frames found = { 0 };
    struct python_memo memo = { 0 };
    struct found_thread thread;
    // The second reading goes by the memo.
    for (int reading = 0; reading < 2; reading++) {
        findings.count = 0;
        python_gather(&python, tid, &sample, header.sp, &memo, &findings);
        if (!python_codes_resolve(&codes, tid, (struct span){ findings.items, findings.count },
                                  &thread, &found))
            return NULL;
    }
    return spell(profile, thread.name, &found);
}

char *describe_python_image(const void *bytes, size_t size)
{
    struct image_header header;
    if (size < sizeof header)
        return NULL;
    memcpy(&header, bytes, sizeof header);
    words = (struct span){ (const uint8_t *)bytes + sizeof header, size - sizeof header };
    system_use(&(const struct system_ops){ .open = open_nothing, .read_memory = read_memory });
    char *text = describe_python_thread(1, header);
    system_use(&real_system);
    return text;
}
