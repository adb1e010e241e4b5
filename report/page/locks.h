// The waits for locks and conditions, as web/locks_view.js reads them.
#pragma once

#include "profile/query/query.h"
#include "report/page/numbering.h"

/** The thread and the path of each wait that the query keeps have their numbers already. */
void put_locks(yajl_gen json, struct query *query, struct numbering *threads,
               struct numbering *paths);
