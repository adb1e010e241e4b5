// node load_firefox.js FILE COMMAND...: has the Firefox Profiler's own code load a file, and prints
// its answer to each command. Whatever it may ask of a symbol server goes to one on this machine.
const assert = require("node:assert/strict");
const http = require("node:http");
const execFile = require("node:util").promisify(require("node:child_process").execFile);

const [file, ...commands] = process.argv.slice(2);
const env = { PATH: process.env.PATH, PROFILER_CLI_SESSION_DIR: "session" };
const run = async (...words) => (await execFile(`${process.env.NODE_PATH}/.bin/profiler-cli`, words, { env })).stdout;

let requests = 0;
const server = http.createServer((request, response) => {
    requests++;
    response.writeHead(404).end();
}).listen(0, "127.0.0.1", async () => {
    try {
        await run("load", file, "--symbol-server", `http://127.0.0.1:${server.address().port}`);
        for (const command of commands)
            process.stdout.write(await run(...command.split(" ")));
    } finally {
        await run("stop", "--all");
        server.close();
    }
    assert.equal(requests, 0);
});
