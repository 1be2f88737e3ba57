#!/bin/bash
# Run a command beside a private one-node Slurm, in network and process namespaces of its own:
#     unshare --net --pid --fork --kill-child --mount-proc one_node.sh TEMPLATE FOLDER COMMAND...
# The daemons can reach only that namespace's loopback, and end with it.
set -eu
template=$1 folder=$2
shift 2
if (($$ != 1)); then echo "Run this under unshare." >&2 && exit 2; fi

# Job numbers start again at 1, and MPICH hangs on shared memory that a killed namesake left.
mount -t tmpfs none /dev/shm
ip link set lo up
ip addr add 127.0.0.2/8 dev lo  # Slurm's address look-ups fail if 127.0.0.1 is the only one
mkdir -p "$folder/state" "$folder/spool"
export SLURM_CONF=$folder/slurm.conf
sed "s|@DIR@|$folder|; s|@HOST@|$(hostname -s)|g" "$template" > "$SLURM_CONF"

(umask 077 && head -c 1024 /dev/urandom > "$folder/munge.key")
munged --force --key-file="$folder/munge.key" --socket="$folder/munge.sock" \
    --pid-file="$folder/munge.pid" --log-file="$folder/munge.log" --seed-file="$folder/munge.seed"
slurmctld
slurmd
for _ in {1..60}; do
    if [[ $(sinfo --noheader --format=%t) == idle ]]; then break; fi
    sleep 0.5
done
"$@"
