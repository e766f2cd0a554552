/** Each ecosystem's default, which a lock file may always name and which `registries` means where no mirror is set. */
export const publicRegistries = {
  npm: "registry.npmjs.org",
  yarn: "registry.yarnpkg.com",
  pythonIndex: "pypi.org",
  pythonFormerIndex: "pypi.python.org",
  pythonFiles: "files.pythonhosted.org",
  goProxy: "proxy.golang.org",
  goSums: "sum.golang.org",
  cargoIndex: "index.crates.io",
  cargoFiles: "static.crates.io",
} as const;
