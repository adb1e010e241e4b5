// Linked with --wrap=main, it makes each of a program's samples large.
int __real_main(int argc, char **argv);

int __wrap_main(int argc, char **argv)
{
    // Written, since the kernel's copy ends at an untouched page.
    volatile char filler[50000];
    for (unsigned i = 0; i < sizeof filler; i++)
        filler[i] = 0;
    return __real_main(argc, argv) + filler[0];
}
