#!/usr/bin/env bash
# What bare git needs to land independent tasks, with no store, sandbox or log: for each a checkout, an instant agent,
# a commit, a merge, and an instant gate in a clean checkout. The base is gated too. Prints the milliseconds taken.
# Usage: floor.sh REPOSITORY TASKS AT_ONCE, from an empty folder.
set -euo pipefail
export origin=$1 GIT_{AUTHOR,COMMITTER}_NAME=Maintainer GIT_{AUTHOR,COMMITTER}_EMAIL=maintainer@example.com
count=$2 at_once=$3

side_by_side() { xargs -n 1 -P "$at_once" bash -ec "$1"; }

began=$(date +%s%N)
seq "$count" | side_by_side '
  git clone --quiet --shared "$origin" "work-$0" && cd "work-$0"
  sh -c "echo $0 >$0.txt"
  git add --all
  git commit --quiet --message "$0"
  git push --quiet origin "HEAD:refs/done/$0"'

head=$(git -C "$origin" rev-parse HEAD)
for ((number = 1; number <= count; number++)); do
  merged=$(git -C "$origin" merge-tree --write-tree "$head" "refs/done/$number")
  head=$(git -C "$origin" commit-tree "$merged" -p "$head" -m "$number")
done
git -C "$origin" update-ref refs/heads/landed "$head"

git -C "$origin" rev-list landed | side_by_side '
  git clone --quiet --shared --no-checkout "$origin" "check-$0" && cd "check-$0"
  git checkout --quiet --detach "$0"
  sh -c true'
ended=$(date +%s%N)

(($(git -C "$origin" diff --name-only HEAD landed | wc -l) == count))
echo $(((ended - began) / 1000000))
