// A tour of libstdc++: streams, containers, virtual calls, and exceptions that pass destructors.
#include <functional>
#include <map>
#include <sstream>
#include <stdexcept>
#include <string>

#include "stepped.h"

static __attribute__((noinline)) int parse(const std::string &text, int depth)
{
    std::string padded = text + std::string(20, ' ');
    try {
        return depth ? parse(padded, depth - 1) + 1 : std::stoi(text);
    } catch (const std::invalid_argument &) {
        if (depth == 1)
            throw;
        throw std::runtime_error("not a number: " + text);
    }
}

int main()
{
    accept_interruptions();
    std::map<std::string, std::function<int()>> jobs;
    for (int i = 0; i < 24; i++) {
        std::ostringstream text;
        text << (i % 12 ? "" : "x") << i * 1.25;
        jobs[text.str()] = [copy = text.str(), i] { return parse(copy, 1 + i % 5); };
    }
    int caught = 0;
    for (const auto &job : jobs) {
        try {
            USE(job.second());
        } catch (const std::exception &) {
            caught++;
        }
    }
    return caught == 2 ? 0 : 1;
}
