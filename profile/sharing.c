#include "profile/sharing.h"

#include "base/alloc.h"
#include "profile/waits.h"

#define OMISSION "…"
#define UNNAMED_KERNEL_CODE "[kernel: unnamed]"
#define FIRST_KERNEL_AVMA (UINT64_C(1) << 63)
enum {
    ADDRESS_DIGITS = 16
};

/** A process that sets its title has all of its arguments in its first word. */
static string_id program_name(struct profile *profile, string_id first_word)
{
    const char *word = profile_string(profile, first_word);
    SCOPED(free_guard) char *path = xstrndup(word, strcspn(word, " \t\n\\"));
    return profile_intern_string(profile, basename(path));
}

static void drop_arguments(struct profile *profile)
{
    string_id omission = profile_intern_string(profile, OMISSION);
    size_t kept = 0;
    vector_for_each (argument, &profile->command) {
        string_id text = argument->names_file ? argument->text
                         : kept               ? omission
                                              : program_name(profile, argument->text);
        if (text != omission || !kept || profile->command.items[kept - 1].text != omission)
            profile->command.items[kept++] = (struct profile_argument){ .text = text };
    }
    profile->command.count = kept;
}

/** Nobody has looked which of them name files, so only the program stays. */
static void drop_arguments_of_process(struct profile *profile, struct profile_process *process)
{
    if (!process->arguments)
        return;
    const char *words = profile_string(profile, process->arguments);
    const char *rest = strchrnul(words, '\n');
    const char *program = profile_string(profile, program_name(profile, process->arguments));
    SCOPED(free_guard)
    char *kept = xasprintf("%s\n%s", program, *rest && rest[1] ? OMISSION "\n" : "");
    process->arguments = profile_intern_string(profile, kept);
}

/** As in a stand-in, or in what other tools call an unnamed frame in folded stacks. */
static bool spells_kernel_address(const char *name)
{
    for (const char *at = name; (at = strcasestr(at, "ffff")); at++)
        if (strspn(at, "0123456789abcdefABCDEF") == ADDRESS_DIGITS)
            return true;
    return false;
}

/** One of them tells where the kernel lies until the machine restarts, which helps to attack it. */
static void drop_kernel_addresses(struct profile *profile)
{
    profile_fill_unnamed_frames(profile);
    vector_for_each (frame, &profile->frames)
        if (frame->svma >= FIRST_KERNEL_AVMA)
            frame->svma = frame->start_svma = 0;
    vector_for_each (function, &profile->functions)
        if (!module_is_file(profile, function->module) &&
            spells_kernel_address(profile_string(profile, function->name)))
            function->name = profile_intern_string(profile, UNNAMED_KERNEL_CODE);
}

void profile_prepare_to_share(struct profile *profile, bool with_arguments)
{
    drop_kernel_addresses(profile);
    profile->facts.host = 0;
    if (with_arguments)
        return;
    profile_drop_wait_objects(profile);
    drop_arguments(profile);
    vector_for_each (process, &profile->processes)
        drop_arguments_of_process(profile, process);
}
