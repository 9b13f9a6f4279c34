# shellcheck shell=sh
# sh link.sh MACHINE PROGRAM SSH...
#
# Stands in for ssh in GNU parallel's logins. It tells job.sh which machine and program are its own, and says so again
# every 30 seconds as a sign of life.
line="$1 $2"
shift 2
case " $* " in
# rsync needs the connection's input for itself.
*" --server "*) exec "$@" ;;
esac
# In the background, so that the end of ssh does not wait for a sleep. The next echo then fails, and ends the loop.
{ while echo "$line"; do sleep 30; done & } 2>/dev/null | "$@"
