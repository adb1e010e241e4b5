// Usage: embedder SCRIPT ARGUMENT...
int Py_BytesMain(int argc, char **argv);

__attribute__((noinline)) static int run_script(int argc, char **argv)
{
    volatile int status = Py_BytesMain(argc, argv);
    return status;
}

int main(int argc, char **argv)
{
    volatile int status = run_script(argc, argv);
    return status;
}
