// The `sps-top` program.
#include "cli/commands/commands.h"
#include "cli/program.h"

int main(int argc, char **argv)
{
    program_start();
    return program_finish(top_command.run(argc, argv));
}
