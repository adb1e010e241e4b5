// The profile as the page reads it: JSON, whose types are in web/profile.js.
#pragma once

#include "profile/query/query.h"
#include "report/export/compact_json.h"

/** It has no name, thread or marker that the filter drops. */
void put_page_data(yajl_gen json, struct query *query, double least_share);
/** A part of that: these names, with their colours. */
void put_names(yajl_gen json, struct query *query, const struct u32_vector *ids);
