// The profile as the page reads it: JSON, whose types are in web/profile.js.
#pragma once

#include "report/export/export.h"

/** It has no name, thread or marker that the filter drops. */
void page_write_data(FILE *out, struct query *query, double least_share);
