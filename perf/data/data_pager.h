// A thread that maps a file's pages just ahead of its reader, and unmaps them well behind. On a
// perf.data, which has 64 KiB a sample, that is a fifth of the reader's work.
#pragma once

#include "base/cursor.h"

struct data_pager;

/** `file` is a mapping. Returns NULL if it isn't worth a thread, or there is none to be had. */
struct data_pager *data_pager_create(struct span file);
void data_pager_destroy(struct data_pager *pager);

/** Tells how far the reader has come. Any byte can be read at any time, only more slowly. */
void data_pager_follow(struct data_pager *pager, const uint8_t *position);
