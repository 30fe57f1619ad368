#!/bin/sh
# Stands in for the self-test's offload program.
case $1 in
--list) printf '%s\n' crashes hangs fails 'needy wings' works hangs hangs hangs works ;;
crashes) echo 'last words' >&2 && kill -SEGV $$ ;;
hangs) sleep 100 ;;
fails) exit 1 ;;
works) echo "on $DAVIT_DEVICES" ;;
esac
