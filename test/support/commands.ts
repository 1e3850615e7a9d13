/** Runs a command as if on a terminal. */
export async function onTerminal(world, command) {
  const seen = { stdout: "", stderr: "" };
  const stream = (name) => ({ isTTY: true, write: (text) => (seen[name] += text) });
  await world.cli(command, { stdout: stream("stdout"), stderr: stream("stderr") });
  return seen;
}

/** moto can take seconds over its first call to a service, and the command then says that it is waiting. */
export const withoutWaits = (stderr) => stderr.replace(/^Waiting for .+ to answer\.\n/gm, "");
