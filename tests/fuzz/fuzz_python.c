// The memory of a Python process, and its sources.
#include "runtime/python/outline.h"
#include "tests/fuzz/targets.h"
#include "tests/runtime/python/image.h"

void fuzz_python(struct span input)
{
    SCOPED(free_guard) char *frames = describe_python_image(input.data, input.size);
    touch_text(frames);

    SCOPED(free_guard)
    char *source = xstrndup(input.size ? (const char *)input.data : "", input.size);
    SCOPED(python_outline_deinit) struct python_outline outline = { 0 };
    python_outline_read(&outline, source);
    for (uint32_t line = 0; line < 30; line++) {
        SCOPED(free_guard)
        char *name = python_outline_qualify(&outline, line % 2 ? "<lambda>" : "produce", line);
        touch_text(name);
    }
}
