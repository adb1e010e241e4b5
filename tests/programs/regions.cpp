// One function with two parallel regions.
#include "burn.h"

KEEP void solve()
{
#pragma omp parallel num_threads(1)
    spin(TURNS);
#pragma omp parallel num_threads(1)
    for (int i = 0; i < 2; i++)
        spin(TURNS);
}

int main()
{
    solve();
    NO_TAIL_CALL();
}
