import { usersGit } from "../git/local-repository.ts";

/** Outside a repository, as in an unpacked archive, it is the working directory. */
export async function checkoutRoot(): Promise<string> {
  const { code, stdout } = await usersGit(process.cwd(), ["rev-parse", "--show-toplevel"]);
  return code === 0 ? stdout.toString().slice(0, -1) : process.cwd();
}
