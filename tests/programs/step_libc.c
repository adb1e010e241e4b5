// A tour of libc: formatting, callbacks, the allocator, the vdso, lazy binding, dlopen and vfork.
#include <dlfcn.h>
#include <math.h>
#include <regex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>

#include "stepped.h"

#define WORDS 24

static int compare(const void *a, const void *b)
{
    return strcoll(*(char *const *)a, *(char *const *)b);
}

static void sort_numbers(void)
{
    char *words[WORDS];
    for (int i = 0; i < WORDS; i++)
        USE(asprintf(&words[i], "%.9g %#x %s", sin(i) * pow(3.1, i), i, i % 2 ? "odd" : "even"));
    qsort(words, WORDS, sizeof *words, compare);
    for (int i = 0; i < WORDS; i++) {
        USE(strtod(words[i], NULL) > 0);
        free(realloc(words[i], 300 * (size_t)i + 1));
    }
}

static void match_the_date(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    char date[64];
    strftime(date, sizeof date, "%F %T", gmtime(&now.tv_sec));
    regex_t regex;
    regmatch_t groups[3];
    regcomp(&regex, "([0-9]+-)+[0-9]+ (.*)", REG_EXTENDED);
    USE(regexec(&regex, date, 3, groups, 0));
    regfree(&regex);
}

/** vfork() keeps its return address in a register. */
static void start_a_child(void)
{
    if (vfork() == 0)
        _exit(0);
    wait(NULL);
}

int main(void)
{
    accept_interruptions();
    sort_numbers();
    match_the_date();
    start_a_child();
    return dlopen("libresolv.so.2", RTLD_LAZY) ? 0 : 1;
}
