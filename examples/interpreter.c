// A small interpreter whose script shows in the profile. Labels need the header and no library:
//
//     cc -O2 -g interpreter.c $(pkg-config --cflags sps) -o interpreter
//     sps record --stacks labels -- ./interpreter
//     sps report --tree --collapse-recursion
//
// Without --stacks, the script's functions stand among the interpreter's own.
#include <ctype.h>
#include <sps.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// A function has the one parameter n. Operators come before their operands, and ? is if-then-else.
static const char script[] = "fib     ? < n 2 n + fib - n 1 fib - n 2 "
                             "total   ? < n 1 0 + n total - n 1 "
                             "repeat  ? < n 1 0 + total 20 repeat - n 1 "
                             "grid    ? < n 1 0 + repeat 20 grid - n 1 "
                             "tower   ? < n 1 0 + grid 20 tower - n 1 "
                             "layers  ? < n 1 0 + tower 10 layers - n 1 "
                             "start   + fib 30 layers n ";

struct node {
    char word[16];
    /** Of a function's definition, the first is its body. */
    struct node *operands[3];
    const struct node *callee;
};

static struct node nodes[sizeof script];
static size_t node_count;
static struct node *functions[sizeof script];
static size_t function_count;

static struct node *read_word(const char **text)
{
    struct node *node = &nodes[node_count++];
    int length = 0;
    if (sscanf(*text, "%15s %n", node->word, &length) != 1) {
        fputs("the script ends too soon\n", stderr);
        exit(EXIT_FAILURE);
    }
    *text += length;
    return node;
}

static struct node *parse(const char **text)
{
    struct node *node = read_word(text);
    for (size_t i = 0; i < function_count; i++)
        if (strcmp(functions[i]->word, node->word) == 0)
            node->callee = functions[i];
    int count = node->callee ? 1 : *node->word == '?' ? 3 : ispunct(*node->word) ? 2 : 0;
    for (int i = 0; i < count; i++)
        node->operands[i] = parse(text);
    return node;
}

static long evaluate(const struct node *node, long n);

static long call(const struct node *function, long argument)
{
    SPS_LABEL_TEXT("script", function->word);
    return evaluate(function->operands[0], argument);
}

static long evaluate(const struct node *node, long n)
{
    if (!node->operands[0])
        return *node->word == 'n' ? n : strtol(node->word, NULL, 10);
    long first = evaluate(node->operands[0], n);
    if (node->callee)
        return call(node->callee, first);
    switch (*node->word) {
    case '?':
        return evaluate(node->operands[first ? 1 : 2], n);
    case '<':
        return first < evaluate(node->operands[1], n);
    case '+':
        return first + evaluate(node->operands[1], n);
    default:
        return first - evaluate(node->operands[1], n);
    }
}

int main(void)
{
    struct node *function = NULL;
    for (const char *text = script; *text;) {
        function = functions[function_count++] = read_word(&text);
        function->operands[0] = parse(&text);
    }
    printf("%ld\n", function ? call(function, 10) : 0);
    return EXIT_SUCCESS;
}
