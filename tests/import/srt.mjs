// Answers each line of JSON with sandbox-runtime's verdicts. Files are tried inside its sandbox.
import { execSync } from "node:child_process";
import { createInterface } from "node:readline";

const folder = `${process.argv[2]}/node_modules/@anthropic-ai/sandbox-runtime/dist/sandbox`;
const { SandboxManager } = await import(`${folder}/sandbox-manager.js`);
const { matchesDomainPatternWithPort } = await import(`${folder}/domain-pattern.js`);

// A denied file is there as an empty one.
const tryFile = (path) =>
  `if [ -s '${path}' ]; then (: >> '${path}') && echo write || echo read; else echo none; fi`;

for await (const line of createInterface({ input: process.stdin })) {
  const { settings, files, places } = JSON.parse(line);
  const command = await SandboxManager.wrapWithSandbox(files.map(tryFile).join("; "), "sh", {
    filesystem: settings.filesystem,
  });
  const output = execSync(command, { encoding: "utf8", stdio: "pipe" });
  SandboxManager.cleanupAfterCommand();
  const listed = (key, [host, port]) =>
    settings.network[key].some((rule) => matchesDomainPatternWithPort(host, port, rule));
  console.log(JSON.stringify({
    files: output.trim().split("\n"),
    places: places.map((place) => listed("allowedDomains", place) && !listed("deniedDomains", place)),
  }));
}
