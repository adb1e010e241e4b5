// Takes the place of http.c in a build without that feature.
#include "session/push/http.h"

struct error *http_create(const char *base, const struct credentials *credentials,
                          struct http **ret)
{
    (void)base, (void)credentials, (void)ret;
    return error_advise(error_create("this sps was built without libcurl, which --push needs"),
                        "Install libcurl4-openssl-dev, and build sps again.");
}

void http_destroy(struct http *http)
{
    (void)http;
}

void http_post(struct http *http, const char *path, const char *const *query, struct span body)
{
    (void)http, (void)path, (void)query, (void)body;
}

bool http_continue(struct http *http, int wake_fd, int ms, struct http_answer *ret)
{
    (void)http, (void)wake_fd, (void)ms, (void)ret;
    return false;
}
