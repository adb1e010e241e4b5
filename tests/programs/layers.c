// Inlined calls at lines that tests know. Built with -DSECOND, it is another unit of the program.
#define INLINED static inline __attribute__((always_inline))

extern volatile unsigned long total;
void first(unsigned long count), second(unsigned long count);

struct step {
    unsigned long size, count, first_unused_field, second_unused_field, third_unused_field;
};

INLINED void innermost(const struct step *step)
{
    total += step->size;
}

INLINED void middle(unsigned long count)
{
    for (struct step step = { .size = 3 }; step.count < count; step.count++)
        innermost(&step);
}

#ifdef SECOND
__attribute__((noinline)) void second(unsigned long count)
{
    middle(count * 2);
}
#else
volatile unsigned long total;

__attribute__((noinline)) void first(unsigned long count)
{
    middle(count);
}

int main(void)
{
    first(total + 100000000);
    second(total / 3);
    return 0;
}
#endif
