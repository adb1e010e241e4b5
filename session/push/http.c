#include "session/push/http.h"

#define CURL_DISABLE_TYPECHECK
#include <curl/curl.h>
#include <dlfcn.h>
#include <fnmatch.h>

#include "base/alloc.h"
#include "base/clock.h"

#define LIBRARY_NAME "libcurl.so.4"
#define CONNECT_SECONDS 10L
#define POST_SECONDS 30L

// clang-format off
#define FOR_EACH_FUNCTION(X) \
    X(global_init) X(free) X(slist_append) X(slist_free_all) \
    X(url) X(url_dup) X(url_get) X(url_set) X(url_cleanup) \
    X(easy_init) X(easy_setopt) X(easy_getinfo) X(easy_strerror) X(easy_cleanup) \
    X(multi_init) X(multi_add_handle) X(multi_remove_handle) X(multi_perform) X(multi_poll) \
    X(multi_info_read) X(multi_cleanup)
// clang-format on

static struct {
#define DECLARE(name) __typeof__(curl_##name) *(name);
    FOR_EACH_FUNCTION(DECLARE)
} curl;

struct http {
    CURLU *base;
    CURL *easy;
    CURLM *multi;
    struct curl_slist *headers;
    char failure[CURL_ERROR_SIZE];
    char body[256];
};

static struct error *load_library(void)
{
    // It stays loaded: TLS libraries leave handlers behind that run at exit.
    void *handle = dlopen(LIBRARY_NAME, RTLD_LAZY);
    bool loaded = handle;
#define LOAD(name) loaded = loaded && (curl.name = dlsym(handle, "curl_" #name));
    FOR_EACH_FUNCTION(LOAD)
    if (!loaded)
        return error_advise(error_create("cannot load libcurl: %s", dlerror()),
                            "Install libcurl4 (on Fedora, libcurl).");
    CURLcode code = curl.global_init(CURL_GLOBAL_DEFAULT);
    return code ? error_create("cannot start libcurl: %s", curl.easy_strerror(code)) : NULL;
}

/** "" where the URL has no such part. The caller frees it. */
static char *url_part(CURLU *url, CURLUPart part)
{
    char *text = NULL;
    curl.url_get(url, part, &text, 0);
    char *copy = xstrdup(text ?: "");
    curl.free(text);
    return copy;
}

/** No message repeats the URL, since it may hold a password. */
static struct error *parse_base(CURLU *url, const char *text)
{
    bool is_valid = curl.url_set(url, CURLUPART_URL, text, 0) == CURLUE_OK;
    SCOPED(free_guard) char *scheme = url_part(url, CURLUPART_SCHEME);
    SCOPED(free_guard) char *user = url_part(url, CURLUPART_USER);
    SCOPED(free_guard) char *password = url_part(url, CURLUPART_PASSWORD);
    if (!is_valid || strpbrk(text, "?#") ||
        (strcmp(scheme, "http") != 0 && strcmp(scheme, "https") != 0))
        return error_advise(error_create("the URL of --push is not http[s]://HOST[:PORT][/PATH]"),
                            "For example: --push http://localhost:4040");
    if (*user || *password)
        return error_advise(
            error_create("the URL of --push holds credentials, for all users to see"),
            "Put them in SPS_PUSH_USER and SPS_PUSH_PASSWORD, or in a file for --credentials.");
    return NULL;
}

static bool is_loopback(CURLU *url)
{
    SCOPED(free_guard) char *host = url_part(url, CURLUPART_HOST);
    return strcasecmp(host, "localhost") == 0 || strcmp(host, "[::1]") == 0 ||
           (fnmatch("127.*", host, 0) == 0 && !host[strspn(host, "0123456789.")]);
}

static size_t keep_body(const char *bytes, size_t size, size_t count, void *context)
{
    struct http *http = context;
    strncat(http->body, bytes, MIN(size * count, sizeof http->body - strlen(http->body) - 1));
    return size * count;
}

static void add_header(struct http *http, const char *start, const char *value)
{
    SCOPED(free_guard) char *header = xasprintf("%s%s", start, value);
    http->headers = allocated(curl.slist_append(http->headers, header));
}

static void configure(struct http *http, const struct credentials *credentials)
{
    CURL *easy = http->easy;
    add_header(http, "Content-Type: ", "application/octet-stream");
    add_header(http, "Expect:", "");
    if (credentials->tenant)
        add_header(http, "X-Scope-OrgID: ", credentials->tenant);
    if (credentials->token)
        add_header(http, "Authorization: Bearer ", credentials->token);
    curl.easy_setopt(easy, CURLOPT_HTTPHEADER, http->headers);
    curl.easy_setopt(easy, CURLOPT_USERNAME, credentials->user);
    curl.easy_setopt(easy, CURLOPT_PASSWORD, credentials->password);
    curl.easy_setopt(easy, CURLOPT_USERAGENT, "sps");
    curl.easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    curl.easy_setopt(easy, CURLOPT_CONNECTTIMEOUT, CONNECT_SECONDS);
    curl.easy_setopt(easy, CURLOPT_TIMEOUT, POST_SECONDS);
    curl.easy_setopt(easy, CURLOPT_ERRORBUFFER, http->failure);
    curl.easy_setopt(easy, CURLOPT_WRITEFUNCTION, keep_body);
    curl.easy_setopt(easy, CURLOPT_WRITEDATA, http);
#if CURL_AT_LEAST_VERSION(7, 87, 0)
    // Or the exit would wait for a name server that doesn't answer.
    curl.easy_setopt(easy, CURLOPT_QUICK_EXIT, 1L);
#endif
    if (getenv("SSL_CERT_FILE"))
        curl.easy_setopt(easy, CURLOPT_CAINFO, getenv("SSL_CERT_FILE"));
    // To a proxy, such an address would mean its own machine.
    if (is_loopback(http->base))
        curl.easy_setopt(easy, CURLOPT_PROXY, "");
}

struct error *http_create(const char *base, const struct credentials *credentials,
                          struct http **ret)
{
    struct error *error = load_library();
    if (error)
        return error;
    struct http *http = xcalloc(1, sizeof *http);
    http->base = allocated(curl.url());
    http->easy = allocated(curl.easy_init());
    if ((error = parse_base(http->base, base))) {
        http_destroy(http);
        return error;
    }
    configure(http, credentials);
    *ret = http;
    return NULL;
}

void http_destroy(struct http *http)
{
    if (!http)
        return;
    if (http->multi) {
        curl.multi_remove_handle(http->multi, http->easy);
        curl.multi_cleanup(http->multi);
    }
    curl.easy_cleanup(http->easy);
    curl.slist_free_all(http->headers);
    curl.url_cleanup(http->base);
    free(http);
}

/** A base that ends in `path` already stays as it is. */
static void append_path(CURLU *url, const char *path)
{
    SCOPED(free_guard) char *base = url_part(url, CURLUPART_PATH);
    size_t length = strlen(base);
    while (length && base[length - 1] == '/')
        base[--length] = '\0';
    bool has_path = length >= strlen(path) && strcmp(base + length - strlen(path), path) == 0;
    SCOPED(free_guard) char *whole = xasprintf("%s%s", base, has_path ? "" : path);
    curl.url_set(url, CURLUPART_PATH, whole, 0);
}

void http_post(struct http *http, const char *path, const char *const *query, struct span body)
{
    CURLU *url = allocated(curl.url_dup(http->base));
    append_path(url, path);
    for (; *query; query++)
        curl.url_set(url, CURLUPART_QUERY, *query, CURLU_APPENDQUERY | CURLU_URLENCODE);
    SCOPED(free_guard) char *text = url_part(url, CURLUPART_URL);
    curl.url_cleanup(url);

    *http->body = *http->failure = '\0';
    curl.easy_setopt(http->easy, CURLOPT_URL, text);
    curl.easy_setopt(http->easy, CURLOPT_POSTFIELDS, body.data);
    curl.easy_setopt(http->easy, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)body.size);
    if (!http->multi)
        http->multi = allocated(curl.multi_init());
    curl.multi_add_handle(http->multi, http->easy);
}

bool http_continue(struct http *http, int wake_fd, int ms, struct http_answer *ret)
{
    int count;
    curl.multi_poll(http->multi, &(struct curl_waitfd){ .fd = wake_fd, .events = CURL_WAIT_POLLIN },
                    1, ms, NULL);
    curl.multi_perform(http->multi, &count);
    const CURLMsg *message = curl.multi_info_read(http->multi, &count);
    if (!message)
        return false;

    // A status holds even if the rest of the answer is cut off.
    *ret = (struct http_answer){ .text = http->body };
    curl_off_t seconds = 0;
    curl.easy_getinfo(http->easy, CURLINFO_RESPONSE_CODE, &ret->status);
    curl.easy_getinfo(http->easy, CURLINFO_RETRY_AFTER, &seconds);
    ret->retry_after_ns = (uint64_t)MIN(MAX(seconds, 0), INT32_MAX) * NS_PER_SECOND;
    if (!ret->status)
        ret->text = *http->failure ? http->failure : curl.easy_strerror(message->data.result);
    curl.multi_remove_handle(http->multi, http->easy);
    return true;
}
