# The agent of the chaos rounds, in sh so that a launch costs next to nothing. It records each launch in the file $1,
# and signs its work with the launch's id.
task=${DIVISI_TASK_ID:-$DIVISI_PHASE}
attempt=${DIVISI_ATTEMPT:-1}
# The second look comes after the repair.
[ "$task" = review ] && [ -f review-1.txt ] && attempt=2
launch="launch-$$-$(date +%s%3N)"
echo "$launch $DIVISI_RUN_ID $task $attempt $PPID" >> "$1"

# Something for a dead owner to leave behind.
sleep 86400 > /dev/null 2>&1 &
sleep 0.1

review() {
  printf '```divisi-review\n{"criteria": [{"met": %s}], "summary": "%s"}\n```\n' "$1" "$launch"
}

case "$task.$attempt" in
  plan.*) echo '{"criteria": ["It is whole"], "tasks": [
    {"id": "first", "title": "Do the first", "files": ["first.txt", "review-1.txt"]},
    {"id": "second", "title": "Do the second", "files": ["second.txt"], "needs": ["first"]},
    {"id": "clumsy", "title": "Fail once", "files": ["clumsy.txt"], "description": "'"$launch"'"}]}' ;;
  review.1) review false ;;
  review.2) review true ;;
  clumsy.1) echo broken > clumsy.txt; echo "$launch" ;;
  *) echo "$launch" | tee -a "$task.txt" ;;
esac
