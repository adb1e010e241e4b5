// What takes the place of disassemble.c in a build without capstone.
#include "symbols/disassemble.h"

struct error *disassemble(const char *path, const char *build_id, uint64_t first_svma,
                          uint64_t last_svma,
                          void (*visit)(uint64_t svma, size_t size, const char *text,
                                        const char *callee, void *context),
                          void *context)
{
    (void)path, (void)build_id, (void)first_svma, (void)last_svma, (void)visit, (void)context;
    return error_advise(error_create("this sps was built without a disassembler"),
                        "Install capstone (libcapstone-dev), and build it again.");
}
