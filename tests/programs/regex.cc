// Work for a compiler: <regex> takes clang a few seconds, with stacks of hundreds of frames.
#include <iostream>
#include <map>
#include <regex>
#include <string>

int main()
{
    const std::regex word("[[:alpha:]]+");
    std::map<std::string, int> counts;
    for (std::string line; std::getline(std::cin, line);)
        for (std::sregex_iterator at(line.begin(), line.end(), word), end; at != end; ++at)
            counts[std::regex_replace(at->str(), std::regex("s$"), "")]++;
    for (const auto &count : counts)
        std::cout << count.first << ' ' << count.second << '\n';
}
