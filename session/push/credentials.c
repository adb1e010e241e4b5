#include "session/push/credentials.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/text.h"

#define NAMES "SPS_PUSH_USER, SPS_PUSH_PASSWORD, SPS_PUSH_TOKEN and SPS_PUSH_TENANT"

static const struct variable {
    const char *name;
    size_t offset;
} variables[] = {
    { "SPS_PUSH_USER", offsetof(struct credentials, user) },
    { "SPS_PUSH_PASSWORD", offsetof(struct credentials, password) },
    { "SPS_PUSH_TOKEN", offsetof(struct credentials, token) },
    { "SPS_PUSH_TENANT", offsetof(struct credentials, tenant) },
};

static char **field_of(struct credentials *credentials, const struct variable *variable)
{
    return (char **)((char *)credentials + variable->offset);
}

static char *trim(char *text)
{
    while (isspace((unsigned char)*text))
        text++;
    for (char *end = text + strlen(text); end > text && isspace((unsigned char)end[-1]);)
        *--end = '\0';
    return text;
}

static struct error *set(struct credentials *credentials, const struct variable *variable,
                         const char *value)
{
    for (const char *at = value; *at; at++)
        if (iscntrl((unsigned char)*at))
            return error_create("%s has a control character", variable->name);
    char **field = field_of(credentials, variable);
    free(*field);
    *field = *value ? xstrdup(value) : NULL;
    return NULL;
}

static struct error *take_environment(struct credentials *credentials)
{
    struct error *error = NULL;
    for (size_t i = 0; i < ARRAY_SIZE(variables); i++) {
        char *value = getenv(variables[i].name);
        if (!value)
            continue;
        size_t length = strlen(value);
        error = error_first(error, set(credentials, &variables[i], trim(value)));
        // /proc/PID/environ would go on showing it.
        explicit_bzero(value, length);
        unsetenv(variables[i].name);
    }
    return error;
}

static struct error *set_as_written(struct credentials *credentials,
                                    const struct variable *variable, char *value)
{
    size_t length = strlen(value);
    if (length >= 2 && strchr("\"'", *value) && value[length - 1] == *value) {
        value[length - 1] = '\0';
        return set(credentials, variable, value + 1);
    }
    // A shell would end the value there, and systemd would not.
    if (strstr(value, " #") || strstr(value, "\t#"))
        return error_advise(error_create("a '#' may start a comment in %s", variable->name),
                            "Give a comment a line of its own, or put the value in quotes.");
    return set(credentials, variable, value);
}

static struct error *read_line(struct credentials *credentials, char *line)
{
    line += prefix_length(line, "export ");
    const char *name = trim(strsep(&line, "="));
    for (size_t i = 0; line && i < ARRAY_SIZE(variables); i++)
        if (strcasecmp(name, variables[i].name) == 0)
            return set_as_written(credentials, &variables[i], trim(line));
    return error_advise(error_create("it is not NAME=VALUE with a known name"),
                        "The names are " NAMES ".");
}

static struct error *read_file(struct credentials *credentials, const char *path)
{
    SCOPED(free_guard) char *text = file_read_text(path);
    if (!text)
        return error_os(errno, "cannot read the credentials in %s", path);
    char *rest = text;
    rest += prefix_length(rest, BYTE_ORDER_MARK);
    const char *line_end = strchr(rest, '\n') ? "\n" : "\r";
    bool is_empty = true;
    for (unsigned number = 1; rest; number++) {
        char *line = trim(strsep(&rest, line_end));
        if (!*line || *line == '#')
            continue;
        struct error *error = read_line(credentials, line);
        if (error)
            return error_prefix(error, "%s: line %u", path, number);
        is_empty = false;
    }
    if (is_empty)
        return error_advise(error_create("%s sets no credentials", path),
                            "It takes lines of NAME=VALUE, for " NAMES ".");
    return NULL;
}

struct error *credentials_load(struct credentials *credentials, const char *path)
{
    struct error *error = take_environment(credentials);
    if (error || (path && (error = read_file(credentials, path))))
        return error;
    if (credentials->token && (credentials->user || credentials->password))
        return error_create(
            "give SPS_PUSH_TOKEN, or SPS_PUSH_USER and SPS_PUSH_PASSWORD, but not both");
    if (!credentials->user != !credentials->password)
        return error_create("SPS_PUSH_USER and SPS_PUSH_PASSWORD go together; one is missing");
    return NULL;
}

void credentials_deinit(struct credentials *credentials)
{
    for (size_t i = 0; i < ARRAY_SIZE(variables); i++)
        free(TAKE(*field_of(credentials, &variables[i])));
}
