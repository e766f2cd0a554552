name: Divisi
description: Turns an issue into one gated pull request on a self-hosted runner, with no server to host.
branding:
  icon: git-merge
  color: purple

inputs:
  token:
    description: The job's own token. Divisi knows its comments by their author, so no other token will do.
    default: ${{ github.token }}
  config:
    description: The path, on the runner, of the operator's settings. The default is server.yml in the state's folder.
    default: ""
  home:
    description: The folder for this repository's state, which must outlive the job.
    default: ""

runs:
  using: composite
  steps:
    - name: Build Divisi
      shell: bash
      working-directory: ${{ github.action_path }}
      run: node scripts/install.js && node scripts/build.js

    - name: Handle the event
      shell: bash
      env:
        GITHUB_TOKEN: ${{ inputs.token }}
        DIVISI_CONFIG: ${{ inputs.config }}
        DIVISI_HOME: ${{ inputs.home }}
      run: |
        export DIVISI_HOME="${DIVISI_HOME:-${XDG_STATE_HOME:-$HOME/.local/state}/divisi-actions/$GITHUB_REPOSITORY}"
        exec node "$GITHUB_ACTION_PATH/dist/divisi.js" action
