#include "session/outputs/held_output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>

#define HELD_SIZE (64 * KIB)

struct error *held_output_open(struct held_output *held)
{
    int ends[2];
    held->null_fd = open("/dev/null", O_RDONLY | O_CLOEXEC);
    if (held->null_fd < 0 || pipe2(ends, O_CLOEXEC) != 0)
        return error_os(errno, "cannot make streams for the program");
    held->fd = ends[0];
    held->write_fd = ends[1];
    fcntl(held->fd, F_SETFL, O_NONBLOCK);
    for (int stream = 0; stream < 3; stream++) {
        int stand_in = stream == STDIN_FILENO ? held->null_fd : held->write_fd;
        held->streams[stream] = isatty(stream) ? stand_in : stream;
    }
    return NULL;
}

static void close_once(int *fd)
{
    SCOPED(fd_guard) int closed = take_fd(fd);
}

void held_output_hand_over(struct held_output *held)
{
    close_once(&held->null_fd);
    close_once(&held->write_fd);
}

void held_output_read(struct held_output *held)
{
    struct byte_vector *tail = &held->tail;
    if (held->fd < 0)
        return;
    if (tail->count > 2 * HELD_SIZE) {
        vector_erase(tail, 0, tail->count - HELD_SIZE);
        held->has_dropped = true;
    }
    vector_reserve(tail, HELD_SIZE);
    ssize_t size = read(held->fd, tail->items + tail->count, HELD_SIZE);
    tail->count += (size_t)MAX(size, 0);
    if (size == 0)
        close_once(&held->fd);
}

void held_output_release(struct held_output *held)
{
    held_output_read(held);
    if (held->has_dropped)
        fputs("sps: only the end of the program's output follows\n", stderr);
    if (held->tail.count)
        fwrite(held->tail.items, 1, held->tail.count, stdout);
}

void held_output_deinit(struct held_output *held)
{
    held_output_hand_over(held);
    close_once(&held->fd);
    vector_deinit(&held->tail);
}
