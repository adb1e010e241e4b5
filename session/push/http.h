// One HTTP POST at a time, through libcurl, which is loaded only for this.
#pragma once

#include "base/cursor.h"
#include "session/push/credentials.h"

struct http_answer {
    /** 0 if none came. */
    long status;
    /** The start of the body, or why no answer came. It lasts until the next post. */
    const char *text;
    /** How long the server asks us to wait, or 0. */
    uint64_t retry_after_ns;
};

struct http;

/**
 * `base` is the server's URL. Borrows `credentials`. It opens no descriptor before the first post,
 * so a program that is launched meanwhile inherits none.
 */
MUST_CHECK struct error *http_create(const char *base, const struct credentials *credentials,
                                     struct http **ret);
/** Abandons a post that is under way. */
void http_destroy(struct http *http);

/** Starts to post to the base and `path`. Borrows `body`. `query` is "key=value" texts, then NULL.
 */
void http_post(struct http *http, const char *path, const char *const *query, struct span body);
/** Works on the post until `wake_fd` is readable, or `ms` at most. Returns whether it has ended. */
bool http_continue(struct http *http, int wake_fd, int ms, struct http_answer *ret);
