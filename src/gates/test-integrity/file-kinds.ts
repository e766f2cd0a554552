// Classifies test files by their paths.

const code = /\.(?:[cm]?[jt]sx?|py|go|rs|rb|java|kt|cs|exs|php|swift|c|cc|cpp|sh|bash|bats)$|(?:^|\/)[^./]+$/;
const data = /(?:^|\/)(?:(?:__)?fixtures?(?:__)?|testdata|__snapshots__|__mocks__|node_modules)\//;

/** Whether a test file is code rather than data. */
export function isTestCode(path: string): boolean {
  return code.test(path) && !data.test(path);
}

export function isNamedAsTest(path: string): boolean {
  return /(?:^|\/)(?:tests?(?:[_-][^/]+)?|[^/]+[._-](?:test|spec))\.\w+$/.test(path);
}

export function isShell(path: string, text: string): boolean {
  return /\.(?:sh|bash|bats)$/.test(path) || /^#!.*sh\b/.test(text) || !/\.\w+$/.test(path);
}

export function isHelper(path: string): boolean {
  const helper = /(?:^|[/._-])(?:helpers?|support|utils?|common|setup|mocks?|conftest|__init__|gitkeep)(?:[/._-]|$)/i;
  return helper.test(path) && !isNamedAsTest(path);
}
