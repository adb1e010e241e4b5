// The page, around its data.
#pragma once

#include "report/page/packer.h"

/** It finishes `packer`. */
void write_page(FILE *out, const char *title, struct packer *packer);
