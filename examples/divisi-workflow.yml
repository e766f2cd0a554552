# Save this as .github/workflows/divisi.yml on the default branch. docs/actions.md explains it.
name: Divisi

on:
  issues:
    types: [labeled, unlabeled, closed]
  issue_comment:
    types: [created]

permissions:
  contents: write
  issues: write
  pull-requests: write
  checks: write
  actions: read
  statuses: read

# There is no `concurrency` group: GitHub would drop all but one of the events that wait in it.
jobs:
  divisi:
    # This only saves starting the runner. Divisi itself checks the command and its sender's access.
    if: github.event_name == 'issues' || contains(github.event.comment.body, '/orchestrate')
    runs-on: [self-hosted, linux]
    timeout-minutes: 360
    steps:
      # Name your own copy of Divisi, and pin it to a commit.
      - uses: your-organisation/divisi@main
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
