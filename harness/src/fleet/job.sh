# shellcheck shell=sh
# sh job.sh SILENCE PART [SHARDS]
#
# Runs one part on a host, and puts its folder in done/. It prints nothing while it measures. Its input is from link.sh.
# Perl is used where sh falls short, since GNU parallel needs it on every host anyway.
silence=$1 part=$2
set -- ${3:+--shard "${part#shard-}/$3"}
read -r machine program || { echo "the login does not pass its input on" >&2 && exit 1; }

# After an outage sshd may keep a dead connection for hours. So this ends the job's process group once the input has
# closed, or been silent for SILENCE seconds.
exec 8<&0 </dev/null
perl -e '
    vec($input, 0, 1) = 1;
    1 while select($ready = $input, undef, undef, $ARGV[0]) > 0 && sysread(STDIN, $_, 512);
    $SIG{TERM} = "IGNORE";
    kill "TERM", 0;
    sleep 10;
    kill "KILL", 0;
' "$silence" <&8 >/dev/null 2>&1 &
watchdog=$!
trap 'kill "$watchdog"' EXIT

# An earlier try of this part may still be running. Wait for it, and then resume its folder.
run=work/$machine/$part
mkdir -p "work/$machine" "done"
exec 9>>"$run.lock"
perl -e 'open(LOCK, ">>&=9") && flock(LOCK, 2) or die "cannot lock $ARGV[0]: $!\n"' "$run.lock" || exit 1

"$program" run send/experiment.toml "$@" --machine "$machine" --no-report --out "$run" >"$run.log" 2>&1
grep -qs '"finished": true' "$run/run.json" || { tail -n 3 "$run.log" >&2 && exit 1; }

# GNU parallel fetches done/PART even after a failure, so a folder comes and goes there only whole.
rm -rf "$run.new" "$run.old"
cp -r "$run" "$run.new" || exit 1
[ ! -e "done/$part" ] || mv "done/$part" "$run.old" || exit 1
mv "$run.new" "done/$part" && echo "$part ran on $machine"
