// Work for a JIT: compiled loops, regular expressions, JSON and the garbage collector.
function fibonacci(n) {
    return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

for (let turn = 0; turn < 12; turn++) {
    const rows = Array.from({ length: 50000 }, (_, id) => ({ id, name: `word${id * 7919 % 1009}` }));
    const text = JSON.stringify(rows.sort((a, b) => a.name < b.name ? -1 : 1));
    const counts = new Map();
    for (const [word] of text.matchAll(/word\d+/g))
        counts.set(word, (counts.get(word) ?? 0) + 1);
    console.log(JSON.parse(text).length, counts.size, fibonacci(32));
}
