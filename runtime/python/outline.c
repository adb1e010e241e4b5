#include "runtime/python/outline.h"

#include "base/cleanup.h"
#include "base/text.h"

/** As CPython's own limit on indentation. */
#define MAX_NESTING 100
#define MAX_NAME_LENGTH 256

struct python_scope {
    char *name;
    bool is_class;
    /** One more than the number of the scope around it, or 0. */
    uint32_t parent;
    uint32_t depth;
    size_t indent;
    /** The first is that of its first decorator. Its body may begin within its header's last. */
    uint32_t first_line;
    uint32_t header_end_line;
    uint32_t last_line;
};

struct scanner {
    const char *at;
    uint32_t line;
};

static char advance(struct scanner *scanner)
{
    char taken = *scanner->at;
    scanner->at += taken != '\0';
    scanner->line += taken == '\n';
    return taken;
}

/** From after its first quote. */
static void skip_string(struct scanner *scanner, char quote)
{
    const char two_more[] = { quote, quote, '\0' };
    size_t more = prefix_length(scanner->at, two_more);
    scanner->at += more;
    for (char taken; (taken = advance(scanner));) {
        if (taken == '\\') {
            advance(scanner);
        } else if (taken == quote && (!more || starts_with(scanner->at, two_more))) {
            scanner->at += more;
            return;
        }
    }
}

/** Up to the end of a logical line, which brackets, strings and backslashes prolong. */
static void skip_statement(struct scanner *scanner)
{
    for (size_t open = 0; *scanner->at && (open || *scanner->at != '\n');) {
        char taken = advance(scanner);
        if (taken == '#') {
            scanner->at += strcspn(scanner->at, "\n");
        } else if (taken == '\\') {
            scanner->at += *scanner->at == '\r';
            advance(scanner);
        } else if (taken == '"' || taken == '\'') {
            skip_string(scanner, taken);
        } else if (strchr("([{", taken)) {
            open++;
        } else if (open && strchr(")]}", taken)) {
            open--;
        }
    }
}

/** Past that word and the blanks after it; NULL if `text` begins otherwise. */
static const char *after_keyword(const char *text, const char *word)
{
    size_t length = prefix_length(text, word), blanks = strspn(text + length, " \t");
    return length && blanks ? text + length + blanks : NULL;
}

/** Returns false for a statement that opens no scope. */
static bool read_header(const char *text, struct python_scope *scope)
{
    const char *name = after_keyword(text, "class");
    scope->is_class = name;
    name = name ?: after_keyword(after_keyword(text, "async") ?: text, "def");
    if (name)
        scope->name = xstrndup(name, MIN(strcspn(name, "(:[ \t\\\r\n"), MAX_NAME_LENGTH));
    return name;
}

void python_outline_read(struct python_outline *outline, const char *source)
{
    uint32_t open = 0, decorated_at = 0;
    struct scanner scanner = { source + prefix_length(source, BYTE_ORDER_MARK), 1 };
    for (; *scanner.at; advance(&scanner)) {
        size_t indent = strspn(scanner.at, " \t\f");
        const char *text = scanner.at + indent;
        uint32_t line = scanner.line;
        skip_statement(&scanner);
        if (strchr("#\r\n", *text))
            continue;
        for (; open && outline->items[open - 1].indent >= indent;
             open = outline->items[open - 1].parent)
            outline->items[open - 1].last_line = line - 1;
        struct python_scope scope = { .parent = open,
                                      .depth = open ? outline->items[open - 1].depth + 1 : 0,
                                      .indent = indent,
                                      .first_line = decorated_at ?: line,
                                      .header_end_line = scanner.line,
                                      .last_line = UINT32_MAX };
        decorated_at = *text == '@' ? scope.first_line : 0;
        if (scope.depth < MAX_NESTING && read_header(text, &scope)) {
            vector_push(outline, scope);
            open = (uint32_t)outline->count;
        }
    }
}

void python_outline_deinit(struct python_outline *outline)
{
    vector_for_each (scope, outline)
        free(scope->name);
    vector_deinit(outline);
}

/** One more than the number of the scope in which that code is defined, or 0. */
static uint32_t find_home(const struct python_outline *outline, const char *name, uint32_t line)
{
    uint32_t number = (uint32_t)vector_count_up_to(outline, first_line, line);
    if (!number || strcmp(name, "<module>") == 0)
        return 0;
    const struct python_scope *scope = &outline->items[number - 1];
    // The body of a decorated class begins at `class` in some versions.
    if (*name != '<')
        return line <= scope->header_end_line && strcmp(scope->name, name) == 0 ? scope->parent : 0;
    // A lambda or a comprehension.
    while (number && (line < outline->items[number - 1].header_end_line ||
                      line > outline->items[number - 1].last_line))
        number = outline->items[number - 1].parent;
    return number;
}

char *python_outline_qualify(const struct python_outline *outline, const char *name, uint32_t line)
{
    char *qualified = xstrdup(name);
    for (uint32_t number = find_home(outline, name, line); number;) {
        const struct python_scope *scope = &outline->items[number - 1];
        SCOPED(free_guard) char *inner = qualified;
        qualified = xasprintf("%s.%s%s", scope->name, scope->is_class ? "" : "<locals>.", inner);
        number = scope->parent;
    }
    return qualified;
}
