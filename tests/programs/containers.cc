// Nearly all of its page faults are in the standard library, on behalf of index_words().
#include <algorithm>
#include <functional>
#include <map>
#include <string>
#include <vector>

using Index = std::map<std::string, std::vector<int>>;

static void index_words(Index &index, int number)
{
    index[std::to_string(number)].assign(2000, number);
}

int main()
{
    std::vector<int> numbers(5000);
    std::generate(numbers.begin(), numbers.end(), [next = 0]() mutable { return next++; });
    Index index;
    std::function<void(int)> add = [&](int number) { index_words(index, number); };
    std::for_each(numbers.begin(), numbers.end(), add);
    return index.size() != numbers.size();
}
