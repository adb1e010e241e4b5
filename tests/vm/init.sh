#!/busybox sh
# shellcheck shell=sh
# A guest's first process. It puts a root together from the host's folders, runs the job that the
# host has left, and switches off. The kernel's command line sets $SOURCE and $TMPDIR.
set -e
/busybox mkdir -p /bin /dev /lower /changes /new
/busybox --install -s /bin
export PATH=/bin
while read -r module || [ "$module" ]; do insmod "/$module.ko"; done </modules

share() {
    mkdir -p "$2"
    mount -t 9p -o "trans=virtio,version=9p2000.L,msize=512000,$3" "$1" "$2"
}

memory() {
    mkdir -p "$1"
    mount -t tmpfs -o "mode=$2" tmpfs "$1"
}

share root /lower ro,cache=loose
memory /changes 755
mkdir /changes/upper /changes/work
mount -t overlay -o lowerdir=/lower,upperdir=/changes/upper,workdir=/changes/work overlay /new
mkdir -p /new/proc /new/sys /new/dev
mount -t proc proc /new/proc
mount -t sysfs sysfs /new/sys
mount -t cgroup2 cgroup2 /new/sys/fs/cgroup
mount -t devtmpfs devtmpfs /new/dev
mkdir /new/dev/pts
mount -t devpts devpts /new/dev/pts
ln -s /proc/self/fd /new/dev/fd
ln -s fd/0 /new/dev/stdin
ln -s fd/1 /new/dev/stdout
ln -s fd/2 /new/dev/stderr
memory /new/dev/shm 1777
memory /new/tmp 1777
memory "/new$TMPDIR" 1777
memory /new/run 755
share source "/new$SOURCE" ro,cache=loose
share exchange /new/run/host cache=none
cp /busybox /new/run
ip link set lo up

until ls /new/dev/vport*p2 >/dev/null 2>&1; do sleep 0.1; done
ln -s "$(basename /new/dev/vport*p1)" /new/dev/output
ln -s "$(basename /new/dev/vport*p2)" /new/dev/host
chmod 666 /new/dev/vport*p2

# A pipe, since the port can be open only once and programs may open /dev/stderr again.
exec switch_root /new /run/busybox sh -c \
    '/bin/sh /run/host/job </dev/null 2>&1 | /run/busybox cat >/dev/output; /run/busybox poweroff -f'
