// The manual's ./app. It parses and renders pages, waits for a lock, and leaks. With the argument
// "forever" it never ends; -DFASTER makes the new version of it.
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#define KEEP __attribute__((noinline))

enum {
    PAGES = 100,
    WORDS = 4000,
#ifdef FASTER
    HASH_ROUNDS = 40,
#else
    HASH_ROUNDS = 160,
#endif
};

struct page {
    unsigned *words;
    char *text;
};

static pthread_mutex_t cache = PTHREAD_MUTEX_INITIALIZER;
static char *volatile newest;
static atomic_int is_over;

KEEP static void parse(struct page *page, unsigned hash)
{
    page->words = malloc(WORDS * sizeof *page->words);
    for (int i = 0; i < WORDS; i++) {
        for (int round = 0; round < HASH_ROUNDS; round++)
            hash = (hash ^ hash >> 15) * 2654435761U + 1;
        page->words[i] = hash;
    }
}

KEEP static void render(struct page *page)
{
    char *end = page->text = malloc(WORDS * 16UL);
    for (int i = 0; i < WORDS; i++)
        end += snprintf(end, 16, "%g ", page->words[i] / 7.0);
}

KEEP static void remember(const struct page *page)
{
    pthread_mutex_lock(&cache);
    newest = strdup(page->text);
    pthread_mutex_unlock(&cache);
}

static void *flush(void *unused)
{
    prctl(PR_SET_NAME, "flusher");
    while (!is_over) {
        pthread_mutex_lock(&cache);
        usleep(20000);
        pthread_mutex_unlock(&cache);
        usleep(40000);
    }
    return unused;
}

int main(int argc, char **argv)
{
    int is_endless = argc > 1 && strcmp(argv[1], "forever") == 0;
    if (is_endless) {
        prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
        fputs("started\n", stderr);
    }
    pthread_t flusher;
    pthread_create(&flusher, NULL, flush, NULL);
    for (unsigned number = 0; number < PAGES || is_endless; number++) {
        struct page page;
        parse(&page, number);
        render(&page);
        if (number < PAGES)
            remember(&page);
        free(page.words);
        free(page.text);
    }
    is_over = 1;
    return pthread_join(flusher, NULL);
}
