// A module for Python that leaks. It declares the little that it needs of the stable ABI, so that
// it builds without Python's headers.
#include <stdlib.h>

struct method {
    const char *name;
    void *(*call)(void *self, void *arguments);
    int flags;
    const char *doc;
};

struct module {
    long references;
    void *type, *init;
    long index;
    void *copy;
    const char *name, *doc;
    long size;
    struct method *methods;
    void *slots, *traverse, *clear, *free;
};

void *PyModule_Create2(struct module *module, int version);
void *PyLong_FromVoidPtr(void *pointer);

static void *leak(void *self, void *arguments)
{
    (void)self, (void)arguments;
    return PyLong_FromVoidPtr(malloc(20000)); // leaks
}

void *PyInit_leaky(void)
{
    static struct method methods[] = { { "leak", leak, 1, NULL }, { 0 } };
    static struct module module = { 1, .name = "leaky", .size = -1, .methods = methods };
    return PyModule_Create2(&module, 3);
}
