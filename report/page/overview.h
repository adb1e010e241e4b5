// The part of the page's data that is about the recording as a whole.
#pragma once

#include "profile/query/query.h"
#include "report/export/compact_json.h"

/** What was recorded, and how well. */
void put_recording(yajl_gen json, const struct query *query);
/** That, and what the query shows of it. */
void put_overview(yajl_gen json, const struct query *query, double least_share);
