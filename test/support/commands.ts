/** Runs a command as if on a terminal. */
export async function onTerminal(world, command) {
  const seen = { stdout: "", stderr: "" };
  const stream = (name) => ({ isTTY: true, write: (text) => (seen[name] += text) });
  await world.cli(command, { stdout: stream("stdout"), stderr: stream("stderr") });
  return seen;
}
