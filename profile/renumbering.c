#include "profile/renumbering.h"

void renumber_weights(const struct renumbering *renumbering, enum profile_table table,
                      struct u64_vector *weights)
{
    if (!renumbers_table(renumbering, table))
        return;
    SCOPED(vector_guard) struct u64_vector old = *weights;
    *weights = (struct u64_vector){ 0 };
    for (uint32_t id = 0; id < old.count; id++) {
        uint32_t new_id = renumbered(renumbering, table, id);
        if (new_id == NO_ROW || !old.items[id])
            continue;
        vector_extend_to(weights, (size_t)new_id + 1);
        weights->items[new_id] = old.items[id];
    }
}
