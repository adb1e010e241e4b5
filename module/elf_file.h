// One ELF file: its identity, segments and sections. Any thread may use it, but for `elf`.
#pragma once

#include <libelf.h>
#include <pthread.h>

#include "base/address.h"
#include "base/build_id.h"
#include "base/cursor.h"
#include "base/error.h"
#include "base/vector.h"
#include "module/file_image.h"

struct elf_segment {
    uint32_t type;
    uint32_t flags;
    uint64_t svma;
    uint64_t offset;
    uint64_t file_size;
    uint64_t memory_size;
    /** What the file holds of it. */
    struct span bytes;
};

struct elf_section {
    const char *name;
    uint32_t type;
    uint32_t link;
    uint64_t flags;
    uint64_t svma;
    uint64_t size;
    /** As in the file: perhaps compressed, and empty for SHT_NOBITS. */
    struct span stored;
    /** Private to elf_file_section_bytes(). */
    struct span inflated;
};

struct elf_file {
    char *path;
    struct file_image image;
    /** libelf is not thread-safe: only the thread that names addresses uses this. */
    Elf *elf;
    uint16_t machine;
    /** 4 or 8. */
    uint8_t address_size;
    uint64_t entry_svma;
    struct build_id build_id;
    VECTOR(struct elf_segment) segments;
    /** By section number. Empty where the section headers are gone or damaged. */
    VECTOR(struct elf_section) sections;
    /** What holds the sections' `inflated` bytes. */
    VECTOR(struct file_image) inflated_images;
    pthread_mutex_t inflate_lock;
};

/** Opens a regular file. */
MUST_CHECK struct error *elf_file_open(const char *path, struct elf_file **ret);
/** Takes over `image`, on failure too. `path` is for messages. */
MUST_CHECK struct error *elf_file_create(const char *path, struct file_image image,
                                         struct elf_file **ret);
void elf_file_destroy(struct elf_file *file);
DEFINE_GUARD(elf_file)

/** The section that has this name and has bytes, or NULL. ".debug_x" also finds ".zdebug_x". */
struct elf_section *elf_file_section(const struct elf_file *file, const char *name);
/** A section's content, decompressed on first use. It lives as long as the file. */
MUST_CHECK struct error *elf_file_section_bytes(struct elf_file *file, struct elf_section *section,
                                                struct span *ret);

/** Finds the value of the first note of this owner and type. */
bool elf_file_note(const struct elf_file *file, const char *owner, uint32_t type, struct span *ret);

/** Whether a process can begin at `entry_svma`: in a program or a loader, not in a library. */
bool elf_file_can_start(const struct elf_file *file);

/** The first segment of this type, or NULL. */
const struct elf_segment *elf_file_segment(const struct elf_file *file, uint32_t type);
/** The bytes from `svma` to the end of its loaded segment; none where the file has none. */
struct span elf_file_bytes_at(const struct elf_file *file, uint64_t svma);
/** The load bias (avma minus svma) of an executable mapping of the file from `offset` on. */
bool elf_file_load_bias(const struct elf_file *file, struct address_range avmas, uint64_t offset,
                        uint64_t *ret);
