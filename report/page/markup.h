// Text inside HTML or XML.
#pragma once

#include <stdio.h>

/** Writes `text` so that it stays text, in an element or in a quoted attribute. */
void markup_text(FILE *out, const char *text);
