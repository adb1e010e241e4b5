% A process that recurses, and waits afterwards so that its code can still be read.
-module(counting).
-export([main/0]).

fib(N) when N < 2 -> N;
fib(N) -> fib(N - 1) + fib(N - 2).

outer() -> 1 + fib(36).

main() ->
    Parent = self(),
    spawn(fun() -> Parent ! outer() end),
    receive _ -> timer:sleep(200), halt() end.
