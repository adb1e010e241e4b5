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

/** A marker's name and its detail are each cut to this many bytes. */
#define SPS_MARKER_TEXT_MAX 255

/** Its fields are private. It has to stay at one address while it is open. */
struct sps_span {
    uint32_t generation;
    uint32_t lane;
};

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

#else

#define sps_version() ""
#define sps_mark(name, detail) (SPS_IGNORE_(name), SPS_IGNORE_(detail))
#define SPS_SPAN(name) SPS_IGNORE_(name)
#define SPS_SPAN_TEXT(name, detail) sps_mark(name, detail)
#define sps_span_begin(span, name, detail) (SPS_IGNORE_(span), sps_mark(name, detail))
#define sps_span_end(span) SPS_IGNORE_(span)
#define sps_pause() ((void)0)
#define sps_resume() ((void)0)

#endif

/* The rest is how it works. */

#define SPS_PASTE_(a, b) a##b
#define SPS_JOIN_(a, b) SPS_PASTE_(a, b)
/* Uses an argument without evaluating it. */
#define SPS_IGNORE_(argument) ((void)(0 ? (void)(argument) : (void)0))
#ifdef __cplusplus
#define SPS_NULL_ nullptr
#else
#define SPS_NULL_ ((const char *)0)
#endif

#ifndef SPS_DISABLE

/* What it points at is 0 unless a recorder takes markers. */
SPS_API extern const uint64_t *sps_listening_;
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

#ifdef __cplusplus
}
#endif

#endif
