// The stored facts: a row for each, by its name.
#include "profile/counters.h"
#include "profile/file/row_codecs.h"

/** A field of struct profile_facts. Its name is stored, and so can never change. */
#define NAMED_FACT(stored_name, field)                                                             \
    {                                                                                              \
        .name = #stored_name, .offset = offsetof(struct profile_facts, field),                     \
        .is_text = sizeof((struct profile_facts){ 0 }.field) == sizeof(string_id),                 \
    }
#define FACT(field) NAMED_FACT(field, field)
#define PLAN_FACT(field) NAMED_FACT(field, plan.field)

static const struct fact {
    const char *name;
    size_t offset;
    bool is_text;
} facts[] = {
    FACT(source),
    FACT(host),
    FACT(stack_bytes),
    FACT(kernel_sampled),
    FACT(start_unix_ns),
    FACT(wall_ns),
    FACT(cpu_ns),
    FACT(stack_content),
    FACT(ready),
    FACT(ready_ns),
    FACT(finished),
    FACT(whole_machine),
    NAMED_FACT(plan, plan_name),
    PLAN_FACT(cpus),
    PLAN_FACT(events),
    PLAN_FACT(descriptor_tables),
    PLAN_FACT(ring_bytes),
    PLAN_FACT(locked_bytes),
    FACT(has_repeats),
};

#define FACT_COUNT (ARRAY_SIZE(facts) + COUNTER_COUNT - 1)

/** The counters follow the other facts, but for the first: lost samples go with their measures. */
static struct fact fact_at(size_t index)
{
    if (index < ARRAY_SIZE(facts))
        return facts[index];
    const struct profile_counter *counter = &profile_counters[1 + index - ARRAY_SIZE(facts)];
    return (struct fact){ .name = counter->name, .offset = counter->offset };
}

size_t stored_fact_count(void)
{
    return FACT_COUNT;
}

void get_fact(const struct profile *profile, const struct file_ids *ids, size_t index,
              union cell *row)
{
    struct fact fact = fact_at(index);
    const void *field = (const char *)&profile->facts + fact.offset;
    row[0].text = fact.name;
    row[1].number =
        fact.is_text ? STORED(strings, *(const string_id *)field) : *(const uint64_t *)field;
}

bool put_fact(struct profile *profile, const union cell *row)
{
    for (size_t i = 0; i < FACT_COUNT; i++) {
        struct fact fact = fact_at(i);
        if (strcmp(fact.name, row[0].text) != 0)
            continue;
        void *field = (char *)&profile->facts + fact.offset;
        if (fact.is_text)
            *(string_id *)field = row[1].number;
        else
            *(uint64_t *)field = row[1].number;
        return !fact.is_text || REFERS(row[1], strings);
    }
    return true;
}
