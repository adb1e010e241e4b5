// A forked child and a thread that outlives the main thread.
#include "burn.h"
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

volatile long turns = TURNS / 2;

KEEP void in_child(void)
{
    burn(turns);
    NO_TAIL_CALL();
}
KEEP void *in_thread(void *unused)
{
    burn(turns);
    NO_TAIL_CALL();
    return unused;
}

int main(void)
{
    if (fork() == 0) {
        in_child();
        _exit(0);
    }
    wait(NULL);
    pthread_t thread;
    pthread_create(&thread, NULL, in_thread, NULL);
    pthread_exit(NULL);
}
