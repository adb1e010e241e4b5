// sps doctor
#include <errno.h>

#include "cli/commands/commands.h"
#include "perf/permissions/diagnosis.h"
#include "session/session.h"

static void print_finding(const struct finding *finding)
{
    printf("\n%s: %s\n  %s\n", finding->topic, finding->value, finding->meaning);
    if (finding->remedy)
        text_print_line(stdout, "  For more: %s", finding->remedy);
}

static int run(int argc, char **argv)
{
    char **operands = command_parse(&doctor_command, argc, argv, NULL);
    if (*operands)
        command_misused(&doctor_command, error_create("unexpected argument '%s'", *operands));
    struct examination examination = examine_machine();
    SCOPED(diagnosis_deinit)
    struct diagnosis diagnosis =
        diagnose(&examination, SESSION_DEFAULT_HZ, program_invocation_name);
    puts(diagnosis.verdict);
    vector_for_each (finding, &diagnosis.findings)
        print_finding(finding);
    return diagnosis.can_record ? EXIT_SUCCESS : EXIT_FAILURE;
}

const struct command doctor_command = {
    .name = "doctor",
    .summary = "show what this machine lets you profile",
    .usage = "",
    .description =
        "Shows each setting that limits profiling, what it means for you, and the command\n"
        "that lifts it. It changes nothing. The exit status is 1 if sps cannot record.",
    .groups = (const struct option_group[]){ { 0 } },
    .examples =
        (const struct example[]){
            { "sps doctor", "what you may do" },
            { "sudo sps doctor", "what root may do" },
            { 0 },
        },
    .run = run,
};
