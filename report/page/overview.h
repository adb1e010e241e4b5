// The part of the page's data that is about the recording as a whole.
#pragma once

#include "profile/query/query.h"
#include "report/export/compact_json.h"

void put_overview(yajl_gen json, const struct query *query, double least_share);
