#!/usr/bin/env node
// node-cron sh LIST: runs the lines "SCHEDULE<tab>COMMAND" of LIST on node-cron, through sh -c.
const { spawn } = require("node:child_process");
const { readFileSync } = require("node:fs");
const cron = require("node-cron");

for (const line of readFileSync(process.argv[3], "utf8").trimEnd().split("\n")) {
  const [schedule, command] = line.split("\t");
  cron.schedule(schedule, () => {
    spawn("/bin/sh", ["-c", command], { stdio: "ignore" });
  });
}
console.log("ready");
