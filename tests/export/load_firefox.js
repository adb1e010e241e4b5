// node load_firefox.js FILE COMMAND...: has the Firefox Profiler's own code load a file, and prints
// its answer to each command. Whatever it may ask of a symbol server goes to one on this machine.
const assert = require("node:assert/strict");
const { execFile, spawn } = require("node:child_process");
const { once } = require("node:events");
const { existsSync } = require("node:fs");
const http = require("node:http");
const path = require("node:path");
const { setTimeout: sleep } = require("node:timers/promises");
const { promisify } = require("node:util");

const CLI = `${process.env.NODE_PATH}/.bin/profiler-cli`;
const NOT_READY = /still loading|not reachable|Please retry/;
const env = { PATH: process.env.PATH, PROFILER_CLI_SESSION_DIR: `session-${process.pid}` };

const hasEnded = (daemon) => daemon.exitCode !== null || daemon.signalCode;

async function ask(daemon, command) {
    // A client that finds no session deletes its socket, even one that has just been made.
    while (!hasEnded(daemon) && !existsSync(`${env.PROFILER_CLI_SESSION_DIR}/current.txt`))
        await sleep(20);
    for (;; await sleep(200)) {
        try {
            return (await promisify(execFile)(CLI, [...command.split(" "), "--session", "test"], { env })).stdout;
        } catch (error) {
            if (hasEnded(daemon) || !NOT_READY.test(error.stderr))
                throw error;
        }
    }
}

async function main(file, ...commands) {
    let requests = 0;
    const server = http.createServer((request, response) => {
        requests++;
        response.writeHead(404).end();
    });
    await once(server.listen(0, "127.0.0.1"), "listening");
    // In the foreground: its `load` command gives up on a daemon that takes 500 ms to start.
    const daemon = spawn(CLI, ["--daemon", path.resolve(file), "--session", "test",
        "--symbol-server", `http://127.0.0.1:${server.address().port}`], { env, stdio: "ignore" });
    try {
        for (const command of commands)
            process.stdout.write(await ask(daemon, command));
    } finally {
        daemon.kill();
        server.close();
    }
    assert.equal(requests, 0);
}

main(...process.argv.slice(2));
