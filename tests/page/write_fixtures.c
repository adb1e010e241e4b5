// Writes the profiles of fixtures.h into the working folder, for the tests in the browser.
#include <stdio.h>

#include "tests/page/fixtures.h"

int main(void)
{
    SCOPED(error_guard) struct error *error = write_fixtures();
    if (error)
        fprintf(stderr, "%s\n", error->message);
    return error != NULL;
}
