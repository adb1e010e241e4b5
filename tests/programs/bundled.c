// Runs libraries that are stored on whole pages of another file: bundled FILE. Each has an entry
// point, and needs no relocation.
#include <fcntl.h>
#include <link.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define ALIGNMENT 65536

static void run_member(int fd, off_t start, const ElfW(Ehdr) * header)
{
    char *base = mmap(NULL, 1 << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    const ElfW(Phdr) *segments = (const void *)((const char *)header + header->e_phoff);
    for (const ElfW(Phdr) *segment = segments; segment < segments + header->e_phnum; segment++) {
        size_t slack = segment->p_vaddr % (size_t)getpagesize();
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_X &&
            mmap(base + segment->p_vaddr - slack, segment->p_filesz + slack, PROT_READ | PROT_EXEC,
                 MAP_PRIVATE | MAP_FIXED, fd,
                 start + (off_t)(segment->p_offset - slack)) == MAP_FAILED)
            return;
    }
    ((void (*)(void))(base + header->e_entry))();
}

int main(int argc, char **argv)
{
    int fd = open(argv[argc - 1], O_RDONLY | O_CLOEXEC);
    static ElfW(Ehdr) headers[32];
    for (off_t start = ALIGNMENT; pread(fd, headers, sizeof headers, start) > 0; start += ALIGNMENT)
        if (memcmp(headers, ELFMAG, SELFMAG) == 0)
            run_member(fd, start, headers);
    return 0;
}
