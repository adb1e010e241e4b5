// A fiber of Boost.Context, on a stack that is full of old return addresses.
#include <algorithm>
#include <boost/context/fiber.hpp>

#include "burn.h"

namespace context = boost::context;

struct used_stack : context::fixedsize_stack {
    KEEP context::stack_context allocate()
    {
        context::stack_context stack = context::fixedsize_stack::allocate();
        void **top = static_cast<void **>(stack.sp);
        std::fill(top - stack.size / sizeof *top, top, __builtin_return_address(0));
        return stack;
    }
};

int main()
{
    context::fiber fiber(std::allocator_arg, used_stack(), [](context::fiber &&caller) {
        burn(TURNS);
        caller = std::move(caller).resume();
        burn(TURNS);
        return std::move(caller);
    });
    while (fiber)
        fiber = std::move(fiber).resume();
}
