// Nearly all time goes into exceptions in flight. With an argument, a calm time comes first.
#include <stdexcept>

#include "burn.h"

struct Guard {
    KEEP ~Guard()
    {
        NO_TAIL_CALL();
    }
};

KEEP void thrower(int depth)
{
    Guard guard;
    if (depth == 0)
        throw std::runtime_error("thrown");
    thrower(depth - 1);
}

KEEP void catcher()
{
    try {
        thrower(3);
    } catch (const std::exception &) {
        NO_TAIL_CALL();
    }
    NO_TAIL_CALL();
}

int main(int argc, char **)
{
    if (argc > 1)
        burn(TURNS);
    for (int i = 0; i < TURNS / 3000; i++)
        catcher();
}
