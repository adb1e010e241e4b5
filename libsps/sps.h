/*
 * What a C11 or C++ program can tell the profiler sps. See libsps(3).
 *
 * Defining SPS_DISABLE turns all of it into nothing.
 */
#ifndef SPS_H
#define SPS_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define SPS_API __attribute__((visibility("default")))
/* Names that end in an underscore are private. */
#define SPS_INLINE_ __attribute__((always_inline, no_instrument_function, unused)) static inline

/**
 * A frame until the scope ends. It needs no library. With a text the frame is "NAME: TEXT"; that
 * text is copied, and may be NULL. Each is a declaration, which no goto or case may jump past.
 * What alloca() gives in a label's scope may end with that scope, as with any variable array.
 */
#define SPS_LABEL(name) SPS_LABEL_NAMED_(SPS_JOIN_(sps_label_, __COUNTER__), name, 0, SPS_NULL_)
#define SPS_LABEL_TEXT(name, text)                                                                 \
    SPS_LABEL_NAMED_(SPS_JOIN_(sps_label_, __COUNTER__), name, 1, text)

/** A label's text is cut to this many bytes. A name that is no literal counts towards them. */
#define SPS_LABEL_TEXT_MAX 127

/** A marker's name and its detail are each cut to this many bytes. */
#define SPS_MARKER_TEXT_MAX 255

/** Its fields are private. It has to stay at one address while it is open. */
struct sps_span {
    uint32_t generation;
    uint32_t lane;
};

/** For sps_start(). Zero it first: 0 is each field's default. */
struct sps_options {
    /** Samples a second and thread; by default 997. */
    unsigned hz;
    /** SPS_WALL and SPS_NO_INLINE. */
    unsigned flags;
    /** Keep only the newest samples: for this long, and within this much memory (256 MiB). */
    uint64_t keep_ns;
    uint64_t keep_bytes;
    /** For later versions. */
    uint64_t reserved[12];
};

/** Blocked and waiting time too. Counts are then microseconds. */
#define SPS_WALL 0x1U
/** Read no DWARF: no inlined calls, files or lines. */
#define SPS_NO_INLINE 0x2U

/** sps_start() works here. */
#define SPS_FEATURE_SAMPLING 0x1U
/** It uses perf events rather than ptrace, and so never stops a thread. */
#define SPS_FEATURE_PERF_EVENTS 0x2U
/** Time in the kernel has the kernel's frames. */
#define SPS_FEATURE_KERNEL_STACKS 0x4U
/** Markers and pauses can reach a recorder. */
#define SPS_FEATURE_MARKERS 0x8U

#ifndef SPS_DISABLE

/** That of the library, such as "0.1.0". */
SPS_API const char *sps_version(void);

/** A marker for an instant. `detail` may be NULL. Both texts are copied. */
SPS_API void sps_mark(const char *name, const char *detail);

/** A marker from here until the scope ends. */
#define SPS_SPAN(name) SPS_SPAN_TEXT(name, SPS_NULL_)
#define SPS_SPAN_TEXT(name, detail) SPS_SPAN_(SPS_JOIN_(sps_span_, __COUNTER__), name, detail)

/** For a span that fits no scope. Any thread may end it. */
SPS_INLINE_ void sps_span_begin(struct sps_span *span, const char *name, const char *detail);
SPS_INLINE_ void sps_span_end(struct sps_span *span);

/** Leave the time between these out of the recording, for all of its threads. They don't nest. */
SPS_API void sps_pause(void);
SPS_API void sps_resume(void);

/* A program that profiles itself. Each of these returns 0 or a negative errno. */

/** Samples all threads, from when it returns. Drops the last result. NULL means the defaults. */
SPS_API int sps_start(const struct sps_options *options);
SPS_API int sps_stop(void);
/** Writes the result so far as a profile. An earlier file becomes PATH.old. */
SPS_API int sps_save(const char *path);
/** Gives each distinct stack of the result, as "thread;root;...;leaf". */
SPS_API int sps_each_stack(void (*visit)(const char *folded, uint64_t count, void *data),
                           void *data);
/** Starts, calls `work` again and again until there are that many samples, and stops. */
SPS_API int sps_sample_until(unsigned hz, uint64_t samples, void (*work)(void *data), void *data);

/** What works for this process on this machine, as SPS_FEATURE_ bits. */
SPS_API unsigned sps_features(void);

#else

#define sps_version() ""
#define sps_mark(name, detail) (SPS_IGNORE_(name), SPS_IGNORE_(detail))
#define SPS_SPAN(name) SPS_IGNORE_(name)
#define SPS_SPAN_TEXT(name, detail) sps_mark(name, detail)
#define sps_span_begin(span, name, detail) (SPS_IGNORE_(span), sps_mark(name, detail))
#define sps_span_end(span) SPS_IGNORE_(span)
#define sps_pause() ((void)0)
#define sps_resume() ((void)0)

/* clang-format off */
#define SPS_UNUSED_ __attribute__((unused))
SPS_INLINE_ int sps_start(SPS_UNUSED_ const struct sps_options *options) { return 0; }
SPS_INLINE_ int sps_stop(void) { return 0; }
SPS_INLINE_ int sps_save(SPS_UNUSED_ const char *path) { return 0; }
SPS_INLINE_ int sps_each_stack(SPS_UNUSED_ void (*visit)(const char *, uint64_t, void *),
                               SPS_UNUSED_ void *data) { return 0; }
SPS_INLINE_ int sps_sample_until(SPS_UNUSED_ unsigned hz, SPS_UNUSED_ uint64_t samples,
                                 SPS_UNUSED_ void (*work)(void *), SPS_UNUSED_ void *data) { return 0; }
SPS_INLINE_ unsigned sps_features(void) { return 0; }
/* clang-format on */

#endif

/* The rest is how it works. */

#define SPS_PASTE_(a, b) a##b
#define SPS_JOIN_(a, b) SPS_PASTE_(a, b)
/* Uses an argument without evaluating it. */
#define SPS_IGNORE_(argument) (0 ? sps_ignore_(argument) : (void)0)
SPS_INLINE_ void sps_ignore_(__attribute__((unused)) const void *argument)
{
}

#ifdef __cplusplus
#define SPS_NULL_ SPS_TEXT_(nullptr)
#define SPS_CAST_(type, value) static_cast<type>(value)
#define SPS_PUN_(type, value) reinterpret_cast<type>(value)
#else
#define SPS_NULL_ SPS_TEXT_(0)
#define SPS_CAST_(type, value) ((type)(value))
#define SPS_PUN_(type, value) ((type)(value))
#endif
#define SPS_TEXT_(value) SPS_CAST_(const char *, value)

#ifndef SPS_DISABLE

/* What it points at is 0 unless a recorder takes markers. */
SPS_API extern const uint32_t *sps_listening_;
SPS_API void sps_span_begin_(struct sps_span *span, const char *name, const char *detail);
SPS_API void sps_span_end_(struct sps_span *span);

#define SPS_IS_HEARD_() __builtin_expect(__atomic_load_n(sps_listening_, __ATOMIC_RELAXED) != 0, 0)

SPS_INLINE_ void sps_mark_if_heard_(const char *name, const char *detail)
{
    if (SPS_IS_HEARD_())
        sps_mark(name, detail);
}
#define sps_mark(...) sps_mark_if_heard_(__VA_ARGS__)

SPS_INLINE_ void sps_span_begin(struct sps_span *span, const char *name, const char *detail)
{
    span->generation = 0;
    if (SPS_IS_HEARD_())
        sps_span_begin_(span, name, detail);
}

SPS_INLINE_ void sps_span_end(struct sps_span *span)
{
    if (__builtin_expect(span->generation != 0, 0))
        sps_span_end_(span);
}

#define SPS_SPAN_(variable, name, detail)                                                          \
    __attribute__((cleanup(sps_span_end))) struct sps_span variable;                               \
    sps_span_begin(&variable, name, detail)

#endif

/* clang-format off */
/*
 * A label is a record on the stack, which sps finds in its copy of that:
 *
 *     cookie      SPS_LABEL_MAGIC_ ^ the record's address ^ SPS_LABEL_HAS_TEXT_ if it has, ^ the
 *                 low 16 bits of the frame pointer and of the return address
 *     site        an address in the code that wrote it
 *     name        a string literal, or 0
 *     text        SPS_LABEL_TEXT_MAX + 1 bytes
 *
 * It is an array whose size the compiler can't see. So it lies at the bottom of its frame: under
 * the labels around it, never in the red zone, and below the stack pointer after a longjmp().
 *
 * Its room may still hold older records while it is being filled. Meanwhile a word of the frame,
 * the guard, holds the stack pointer from before with its bytes reversed, and hides all under that.
 *
 * Programs carry this for ever. Another layout needs another type of note.
 */
#define SPS_LABEL_MAGIC_ SPS_CAST_(uintptr_t, 0xa7c1b35e9d4f6288U)
#define SPS_LABEL_HAS_TEXT_ 0x10000U
#define SPS_LABEL_WORDS_ 3

/* Stores the guard in %1, and gives the code's address in %0. */
#if defined __x86_64__ && defined __LP64__
#define SPS_WHERE_ "{mov %%rsp, %0|mov %0, rsp}\n\tbswap %0\n\t{mov %0, %1|mov %1, %0}\n\t"        \
                   "{lea 0(%%rip), %0|lea %0, [rip]}\n\t"
#elif defined __i386__
#define SPS_WHERE_ "{mov %%esp, %0|mov %0, esp}\n\tbswap %0\n\t{mov %0, %1|mov %1, %0}\n\t"        \
                   "call .+5\n\tpop %0\n\t"
#elif defined __aarch64__ && defined __LP64__
#define SPS_WHERE_ "mov %0, sp\n\trev %0, %0\n\tstr %0, %1\n\tadr %0, .+4\n\t"
#endif

#if defined SPS_WHERE_ && !defined SPS_DISABLE

/* sps looks for labels only in programs and libraries that have this note. */
#define SPS_NOTE_                                                                                  \
    ".ifndef .Lsps_note\n\t.pushsection .note.sps, \"a\", %%note\n\t.balign 4\n"                   \
    ".Lsps_note: .long 4, 0, 1\n\t.asciz \"sps\"\n\t.popsection\n\t.endif"

#if !defined __clang__ && __GNUC__ >= 9
#define SPS_ASM_ __asm__ __volatile__ __inline__
#else
#define SPS_ASM_ __asm__ __volatile__
#endif
#define SPS_BARRIER_() __asm__ __volatile__("" : : : "memory")

typedef uintptr_t __attribute__((may_alias)) sps_word_;

/* Copies up to `end`, and returns how far it came. */
SPS_INLINE_ char *sps_label_copy_(char *at, const char *end, const char *text)
{
    __asm__("" : "+r"(text)); /* or the compiler warns of the ends of short arrays */
    while (text && at < end && *text)
        *at++ = *text++;
    return at;
}

SPS_INLINE_ void sps_label_set_text_(sps_word_ *record, const char *name, const char *text)
{
    char *at = SPS_PUN_(char *, record + SPS_LABEL_WORDS_);
    const char *end = at + SPS_LABEL_TEXT_MAX;
    if (name)
        at = sps_label_copy_(sps_label_copy_(at, end, name), end, text && *text ? ": " : SPS_NULL_);
    *sps_label_copy_(at, end, text) = 0;
}

SPS_INLINE_ void sps_label_leave_(sps_word_ *const *record)
{
    SPS_BARRIER_();
    *SPS_CAST_(volatile sps_word_ *, *record) = 0;
}

/* All but the text stands in the user's function, so that samples in it count there. */
#define SPS_LABEL_(id, name, takes_text, text)                                                     \
    _Pragma("GCC diagnostic push") _Pragma("GCC diagnostic ignored \"-Wvla\"")                     \
    _Pragma("GCC diagnostic ignored \"-Wpedantic\"")                                               \
    const int id##_is_literal = __builtin_constant_p(name);                                        \
    const int id##_has_text = (takes_text) || !id##_is_literal;                                    \
    uintptr_t id##_site, id##_guard, id##_size = SPS_LABEL_WORDS_ * sizeof(uintptr_t) +            \
                                                 (id##_has_text ? SPS_LABEL_TEXT_MAX + 1 : 0);     \
    SPS_ASM_(SPS_WHERE_ SPS_NOTE_ : "=&r"(id##_site), "=m"(id##_guard), "+r"(id##_size) : : "memory");\
    char id##_room[id##_size];                                                                     \
    __attribute__((cleanup(sps_label_leave_))) sps_word_ *const id =                               \
        SPS_CAST_(sps_word_ *, SPS_CAST_(void *, id##_room));                                      \
    id[0] = (SPS_LABEL_MAGIC_ ^ (id##_has_text ? SPS_LABEL_HAS_TEXT_ : 0)) ^                       \
            ((SPS_PUN_(uintptr_t, __builtin_frame_address(0)) ^                                    \
              SPS_PUN_(uintptr_t, __builtin_return_address(0))) & 0xffff) ^                        \
            SPS_PUN_(uintptr_t, id);                                                               \
    id[1] = id##_site;                                                                             \
    id[2] = id##_is_literal ? SPS_PUN_(uintptr_t, SPS_TEXT_(name)) : 0;                            \
    if (id##_has_text)                                                                             \
        sps_label_set_text_(id, id##_is_literal ? SPS_NULL_ : (name), text);                       \
    __asm__ __volatile__("" : : "r"(id), "m"(id##_guard) : "memory");                              \
    id##_guard = 0;                                                                                \
    _Pragma("GCC diagnostic pop") __asm__ __volatile__("" : : "m"(id##_guard) : "memory")
#define SPS_LABEL_NAMED_(id, ...) SPS_LABEL_(id, __VA_ARGS__)

#else

#define SPS_LABEL_NAMED_(id, name, takes_text, text) (SPS_IGNORE_(name), SPS_IGNORE_(text))

#endif
/* clang-format on */

#ifdef __cplusplus
}
#endif

#endif
