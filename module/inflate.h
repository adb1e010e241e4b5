// Compressed ELF sections. The caller frees the data of each result.
#pragma once

#include "base/cursor.h"
#include "base/error.h"

/** The most that a section may hold once decompressed: DWARF's 32-bit offsets end there. */
#define INFLATE_MAX_SIZE (4096 * MIB)

/** A section with SHF_COMPRESSED: zlib or zstd. */
MUST_CHECK struct error *inflate_elf_section(struct span stored, unsigned address_size,
                                             struct span *ret);
/** A .zdebug section, as older binutils and Go write them. */
MUST_CHECK struct error *inflate_gnu_section(struct span stored, struct span *ret);
/** An xz stream, as in .gnu_debugdata. */
MUST_CHECK struct error *inflate_xz(struct span stored, struct span *ret);
