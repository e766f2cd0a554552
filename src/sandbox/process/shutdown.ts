import type { Exit, Launch, Launcher } from "./launch.ts";

/** What a shell, or a program that handles SIGTERM, exits with. */
const terminatedCode = 143;

/**
 * A service manager may signal the agents and gates along with their runner. Their end then says nothing about their
 * work, so it is thrown as a fault of the machine's, which uses no attempt.
 */
export function failOnShutdown(launcher: Launcher, stopping: AbortSignal): Launcher {
  return {
    sandbox: launcher.sandbox,
    get canOverlay(): boolean {
      return launcher.canOverlay;
    },
    inside: launcher.inside,
    registries: launcher.registries,
    async launch(launch: Launch): Promise<Exit> {
      const exit = await launcher.launch(launch);
      const wasSignalled = exit.ending === "exited" && (exit.code === null || exit.code === terminatedCode);
      if (wasSignalled && stopping.aborted) throw new Error("It was stopped along with its runner.");
      return exit;
    },
  };
}
