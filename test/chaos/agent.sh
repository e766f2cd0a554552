# The agent of the chaos rounds, in sh so that a launch costs next to nothing. It records each launch in the file $1,
# and signs its work with the launch's id.
task=${DIVISI_TASK_ID:-plan}
launch="launch-$$-$(date +%s%3N)"
echo "$launch $DIVISI_RUN_ID $task ${DIVISI_ATTEMPT:-1} $PPID" >> "$1"

# Something for a dead owner to leave behind.
sleep 86400 > /dev/null 2>&1 &
sleep 0.1

case "$task.$DIVISI_ATTEMPT" in
  plan.*) echo '{"tasks": [
    {"id": "first", "title": "Do the first", "files": ["first.txt"]},
    {"id": "second", "title": "Do the second", "files": ["second.txt"], "needs": ["first"]},
    {"id": "clumsy", "title": "Fail once", "files": ["clumsy.txt"], "description": "'"$launch"'"}]}' ;;
  clumsy.1) echo broken > clumsy.txt; echo "$launch" ;;
  *) echo "$launch" | tee -a "$task.txt" ;;
esac
