import { expect, test } from "vitest";
import { testOutcomes } from "./outcomes.ts";
import { pathWith } from "./toolchains.ts";

const online = { path: pathWith("python"), online: true };
const seesVariable = { "test_a.py": 'import os\n\ndef test_a(): assert os.environ["KEPT"]\n' };

test("tox is installed, and each of its environments reports and keeps the variables that it was passed", async () => {
  const files = {
    ...seesVariable,
    "tox.ini":
      "[tox]\nskipsdist = true\n[testenv]\nsitepackages = true\npassenv = KEPT\ncommands = python -m pytest\n[testenv:own]\npass_env = KEPT\n",
  };
  const script = 'KEPT=1 "$HOME/.venvs/tox/bin/tox" -e py,own';
  const { outcomes, printed } = await testOutcomes(files, { ...online, step: ["python", script] });
  expect(outcomes, printed).toEqual(["passed test_a > test_a", "passed test_a > test_a"]);
});

test("tox is detected in pyproject.toml", async () => {
  const files = {
    "pyproject.toml":
      '[tool.tox.env_run_base]\nskip_install = true\nsystem_site_packages = true\ncommands = [["python", "-m", "pytest"]]\n',
    "test_a.py": "def test_a(): ...\n",
  };
  const { outcomes, printed } = await testOutcomes(files, online);
  expect(outcomes, printed).toEqual(["passed test_a > test_a"]);
});

test("Poetry is installed, and installs the project", async () => {
  const files = {
    "pyproject.toml":
      '[tool.poetry]\npackage-mode = false\n[tool.poetry.dependencies]\npython = "^3.11"\n[tool.poetry.group.test]\noptional = true\n[tool.poetry.group.test.dependencies]\npytest = "*"\n',
    "test_a.py": "def test_a(): ...\n",
  };
  const { outcomes, printed } = await testOutcomes(files, online);
  expect(outcomes, printed).toEqual(["passed test_a > test_a"]);
});

test("every pytest of a script reports, also from a makefile, and goes on after a failure", async () => {
  const files = {
    Makefile: "unit:\n\tpython3 -m pytest test_a.py\n",
    "test_a.py": "def test_a(): ...\n",
    "test_b.py": "def test_b(): assert False\ndef test_c(): ...\n",
  };
  const step: [string, string] = ["python", "make unit\npytest -x test_b.py"];
  const { outcomes, printed } = await testOutcomes(files, { path: online.path, step });
  expect(outcomes, printed).toEqual(["failed test_b > test_b", "passed test_a > test_a", "passed test_b > test_c"]);
});
