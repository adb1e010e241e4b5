#include "profile/query/names/short_name.h"

#include <stdbool.h>
#include <string.h>

#include "base/text.h"

/** Copies from `in` to `out`. The copy is never longer than what it has read. */
struct shortener {
    const char *name;
    const char *in;
    char *start;
    char *out;
    /** Where the function's own name starts, should a space show that a return type came first. */
    char *own_name;
    /** Inside Rust's <T as Trait>, or past the name of an operator, spaces are part of the name. */
    int open_angles;
    bool in_operator;
};

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static bool is_word(char c)
{
    char lower = (char)(c | 0x20);
    return (lower >= 'a' && lower <= 'z') || is_digit(c) || c == '_' || c == '$' || (c & 0x80);
}

static bool follows_word(const char *name, const char *at, const char *word)
{
    size_t length = strlen(word), before = (size_t)(at - name);
    return before >= length && memcmp(at - length, word, length) == 0 &&
           (before == length || !is_word(*(at - length - 1)));
}

/** The length of the symbol at `at`, if it names a C++ operator and has a bracket in it; else 0. */
static size_t operator_length(const char *name, const char *at)
{
    static const char *const symbols[] = { "<=>", "<<=", ">>=", "->*", "<<", ">>", "<=",
                                           ">=",  "->",  "()",  "[]",  "<",  ">" };
    if (at == name || at[-1] != 'r' || !follows_word(name, at, "operator"))
        return 0;
    for (size_t i = 0; i < ARRAY_SIZE(symbols); i++)
        if (starts_with(at, symbols[i]))
            return strlen(symbols[i]);
    return 0;
}

/** The length of the sign in "(a)<=(b)", else 0. The demangler puts a lone > in more brackets. */
static size_t comparison_length(const char *at)
{
    size_t length = at[-1] == ')' ? strspn(at, "<>=") : 0;
    return at[length] == '(' && !starts_with(at, ">(") ? length : 0;
}

/** The end of the group whose opening bracket is at `at`, or NULL if it has none. */
static const char *group_end(const char *name, const char *at)
{
    // Within other brackets, < and > may be comparisons.
    int angles = 0, others = 0;
    for (const char *first = at; (at = strpbrk(at, "<>()[]-")); at++) {
        size_t symbol = at == first ? 0 : operator_length(name, at) + comparison_length(at);
        if (symbol)
            at += symbol - 1;
        else if (*at == '-')
            at += at[1] == '>';
        else if (*at == '(' || *at == '[')
            others++;
        else if (*at == ')' || *at == ']')
            others--;
        else if (!others)
            angles += *at == '<' ? 1 : -1;
        if (!angles && !others)
            return at + 1;
    }
    return NULL;
}

static bool copy(struct shortener *s, size_t length)
{
    s->out = mempcpy(s->out, s->in, length);
    s->in += length;
    return true;
}

static bool copy_group(struct shortener *s)
{
    const char *end = group_end(s->name, s->in);
    return end && copy(s, (size_t)(end - s->in));
}

static bool drop_group(struct shortener *s)
{
    s->in = group_end(s->name, s->in);
    return s->in;
}

static char last_written(const struct shortener *s)
{
    return (char)(s->out > s->start ? s->out[-1] : '\0');
}

static bool take_angle(struct shortener *s)
{
    char last = last_written(s);
    bool is_scope = last == ':' ? starts_with(s->in, "<impl ") || starts_with(s->in, "<lambda")
                                : !is_word(last) && !s->in_operator && last != '}';
    if (is_scope) {
        s->open_angles++;
        return copy(s, 1);
    }
    if (last == ':' && s->out - s->start > 2)
        s->out -= 2; // Rust's f::<T>
    return drop_group(s);
}

static void drop_qualifiers(struct shortener *s)
{
    static const char *const qualifiers[] = { " const", " volatile", " restrict", " &&", " &" };
    for (size_t i = 0; i < ARRAY_SIZE(qualifiers); i++)
        if (starts_with(s->in, qualifiers[i]) && !is_word(s->in[strlen(qualifiers[i])]))
            s->in += strlen(qualifiers[i]);
}

static bool take_parenthesis(struct shortener *s)
{
    char last = last_written(s);
    if (last == '.') { // Go's (*T[int]).f
        copy(s, strcspn(s->in, "[)"));
        return (*s->in != '[' || drop_group(s)) && *s->in == ')' && copy(s, 1);
    }
    if (!last && (s->in[1] == '*' || s->in[1] == '&') && s->in != s->name) {
        s->in += 2; // it returns a function pointer: void (*f(int))(long)
        return true;
    }
    if (!last || last == ':' || last == ' ' || (s->open_angles && !is_word(last)))
        return copy_group(s); // (anonymous namespace), or a tuple
    if (last == '!' && !s->in_operator)
        s->out--; // D's f!(T)
    if (!drop_group(s))
        return false;
    s->in += *s->in == ')';
    s->in_operator = false;
    drop_qualifiers(s);
    return true;
}

static bool take_space(struct shortener *s)
{
    if (follows_word(s->start, s->out, "operator"))
        s->in_operator = true;
    if (starts_with(s->in, " [clone ") || (s->in_operator && s->in[1] == '<')) {
        s->in++;
        return drop_group(s);
    }
    if (follows_word(s->start, s->out, "decltype") && s->in[1] == '(') {
        s->in++;
        return drop_group(s);
    }
    // Only a name with parameters has a return type.
    if (s->open_angles || s->in_operator || !strchr(s->in, '('))
        return copy(s, 1);
    s->in++;
    s->out = s->own_name;
    return true;
}

static bool take_piece(struct shortener *s)
{
    size_t symbol = operator_length(s->name, s->in);
    if (symbol) {
        s->in_operator = true;
        return copy(s, symbol);
    }
    switch (*s->in) {
    case '<':
        s->in_operator |= s->out - s->start > 1 && strchr("+-*/%^&|~!=,", s->out[-1]) &&
                          !s->open_angles; // operator+<T>
        return take_angle(s);
    case '>':
        return (last_written(s) == '-' || s->open_angles-- > 0) && copy(s, 1);
    case '(':
        s->in_operator |= follows_word(s->name, s->in, "operator!");
        return take_parenthesis(s);
    case '[':
        if (starts_with(s->in, "[abi:") || (is_word(last_written(s)) && s->in[1] != ']'))
            return drop_group(s);
        return copy_group(s);
    case '{': // {lambda(int)#1}, {unnamed type#1}
        return copy(s, strcspn(s->in, "(<}"));
    case ' ':
        return take_space(s);
    default:
        return copy(s, 1 + strcspn(s->in + 1, "<>([{ -"));
    }
}

/** Copies such words as "non-virtual thunk to ", which are no return type. */
static void copy_preamble(struct shortener *s)
{
    static const char *const endings[] = { " thunk to ", " function for ", " clone for " };
    size_t plain = strcspn(s->in, "<(:");
    for (size_t i = 0; i < ARRAY_SIZE(endings); i++) {
        const char *found = memmem(s->in, plain, endings[i], strlen(endings[i]));
        if (found) {
            copy(s, (size_t)(found - s->in) + strlen(endings[i]));
            return;
        }
    }
}

/** These change from one build to the next. A bare ".cold" stays: it may be a Go function. */
static void drop_suffixes(char *name)
{
    static const char *const clones[] = { ".constprop.", ".isra.",     ".part.",  ".cold.",
                                          ".llvm.",      ".lto_priv.", ".__uniq." };
    for (char *dot = strchr(name, '.'); dot; dot = strchr(dot + 1, '.'))
        for (size_t i = 0; dot > name && i < ARRAY_SIZE(clones); i++)
            if (starts_with(dot, clones[i]) && is_digit(dot[strlen(clones[i])]))
                dot[0] = dot[1] = '\0';

    enum {
        RUST_HASH_DIGITS = 16
    };
    char *hash = strrchr(name, ':');
    if (hash && hash > name + 1 && starts_with(hash - 1, "::h") &&
        strspn(hash + 2, "0123456789abcdef") == RUST_HASH_DIGITS && !hash[2 + RUST_HASH_DIGITS])
        hash[-1] = '\0';
}

char *short_name(const char *name)
{
    size_t size = strlen(name) + 1;
    char *text = xmalloc(size);
    struct shortener s = { .name = name, .in = name, .start = text, .out = text };
    copy_preamble(&s);
    s.own_name = s.out;
    bool parsed = true;
    while (parsed && *s.in)
        parsed = take_piece(&s);
    *s.out = '\0';
    if (!parsed || s.open_angles || !*text)
        return memcpy(text, name, size);
    drop_suffixes(text);
    return xreallocarray(text, strlen(text) + 1, 1);
}
