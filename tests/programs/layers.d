// A member function in D.
module layers;

struct Counter
{
    ulong total;

    pragma(inline, false) void spin(ulong count)
    {
        foreach (value; 0 .. count)
            total = (total * 31 + value) % 1_000_003;
    }
}

int main(string[] arguments)
{
    auto counter = Counter(arguments.length);
    counter.spin(60_000_000);
    return counter.total > 1_000_003;
}
