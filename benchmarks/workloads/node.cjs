// Uses the package in the working folder, a number of times. Prints a digest of all that it gave.
const { createHash } = require("node:crypto");

const own = require(process.cwd());
const twenty = Array.from({ length: 20 }, (_, at) => at);

const workloads = {
  "js-yaml": (round) =>
    own.dump(own.load(twenty.map((at) => `- name: tool ${at}\n  fee: ${round}.5\n  tags: [a, "b c"]\n`).join(""))),
  semver: (round) =>
    twenty.map((at) => own.maxSatisfying(twenty.map((minor) => `${at % 3}.${minor}.${round}`), `^1.${at} || ~2.1`)),
  esprima: (round) =>
    own.parseScript(twenty.map((at) => `function f${at}(a, b) { return a > ${round} ? [a, b] : { b }; }`).join("\n"))
      .body.length,
};

const [name, rounds] = process.argv.slice(2);
const digest = createHash("sha256");
for (let round = 0; round < Number(rounds); round++) digest.update(String(workloads[name](round)));
console.log(digest.digest("hex"));
