// A worker that takes the name of each job, as thread pools do.
#include <pthread.h>
#include <sys/prctl.h>

#include "burn.h"

KEEP void parse(void)
{
    spin(1000);
}

KEEP void render(void)
{
    spin(2000);
}

static void *work(void *unused)
{
    for (int i = 0; i < 2; i++) {
        prctl(PR_SET_NAME, "job-parse");
        parse();
        pthread_setname_np(pthread_self(), "job-rendering");
        render();
    }
    prctl(PR_SET_NAME, "idle");
    return unused;
}

int main(void)
{
    pthread_t thread;
    return pthread_create(&thread, NULL, work, NULL) || pthread_join(thread, NULL);
}
