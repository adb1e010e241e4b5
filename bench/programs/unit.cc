// One unit of a large program: much DWARF, and a tenth of a second in deeply inlined code.
#include <algorithm>
#include <map>
#include <regex>
#include <string>
#include <vector>

extern "C" void unit()
{
    const std::regex pattern("([a-z]+)([0-9]*)7");
    std::map<std::string, int> counts;
    std::vector<std::string> words;
    for (int i = 0; i < 60000; i++)
        words.push_back("word" + std::to_string(i * 7919 % 10007));
    std::sort(words.begin(), words.end());
    for (const std::string &word : words)
        counts[word] += std::regex_match(word, pattern);
}
