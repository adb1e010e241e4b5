#!/bin/sh
# In a guest, this stands in for each compiler and binary tool: emulation would make them slow.
# The host gets a copy of the test's folder at the same path, and returns the files that changed.
top=${PWD#"$TMPDIR"/}
top=$TMPDIR/${top%%/*}
case $PWD in
"$TMPDIR"/*) ;;
*) echo "${0##*/}: in a guest, this works only in a folder below $TMPDIR" >&2 && exit 127 ;;
esac

exec 8</run/host/job
flock 8
call=/run/host/call
printf '%s\0' "$top" "$PWD" "CGO_ENABLED=${CGO_ENABLED-}" "${0##*/}" "$@" >$call/command
case " $* " in *" - "* | *" /dev/stdin "*) cat ;; esac >$call/input
tar -cf $call/sent.tar -C "$top" .
exec 9<>/dev/host
echo >&9
read -r status <&9
[ ! -s $call/changed.tar ] || tar -xmf $call/changed.tar --no-same-owner -C "$top"
[ ! -s $call/output ] || cat $call/output
[ ! -s $call/errors ] || cat $call/errors >&2
exit "$status"
