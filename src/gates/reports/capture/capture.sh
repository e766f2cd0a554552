# A gate sources this, so that each test runner that it starts leaves a report in $DIVISI_REPORTS.
(
  cd "$DIVISI_REPORTS" && mkdir bin real && chmod +x shim.sh || exit 0
  ls -iL /dev/fd/3 3>&1 >stdout 2>/dev/null
  for tool in node bun go cargo; do
    real=$(command -v $tool) || continue
    # An older Node could not load the preload.
    case $tool-$([ $tool != node ] || "$real" -v) in node-v[0-9].* | node-v1[0-5].*) continue ;; esac
    printf '%s\n' "$real" >real/$tool && ln -s ../shim.sh bin/$tool
  done
)
export PATH="$DIVISI_REPORTS/bin:$PATH"
