# Runs a Go test binary under bubblewrap, from its package's folder: sandbox.sh BWRAP TREE BINARY [ARGUMENT...]
bwrap=$1 tree=$2 binary=$3
shift 3
here=$(pwd -P)

# The test gets a copy of the tree, as Go is still compiling from the original.
# Root becomes nobody: even with no capability, root owns the kernel's settings and the devices.
inside='
package=$1
shift
{
    cp -RP /given/. /box && cd "/box/tree$package" &&
    echo "127.0.0.1 localhost sandbox" >/etc/hosts && echo "hosts: files" >/etc/nsswitch.conf &&
    chmod 644 /etc/hosts /etc/nsswitch.conf &&
    if [ "$(id -u)" = 0 ]; then chown -Rh 65534:65534 /box; fi
} || { echo "test sandbox: the checkout could not be copied"; exit 1; }
[ "$(id -u)" = 0 ] && exec setpriv --reuid=65534 --regid=65534 --clear-groups --inh-caps=-all /box/test "$@"
exec /box/test "$@"
'
set -- /bin/sh -c "$inside" sh "${here#"$tree"}" "$@"
[ "$(id -u)" = 0 ] || set -- --unshare-user "$@"
for system in /bin /sbin /lib /lib64 /usr/bin /usr/sbin /usr/lib /usr/lib64 /usr/libexec /usr/share \
    /etc/alternatives /etc/ld.so.cache /etc/ssl/certs; do
    set -- --ro-bind-try "$system" "$system" "$@"
done

# Not --clearenv, which leaves the environment of bubblewrap itself in /proc.
env -i PATH=/usr/bin:/bin:/usr/sbin:/sbin HOME=/box/home USER=nobody KUBECONFIG=/dev/null "$bwrap" \
    --unshare-pid --unshare-net --unshare-ipc --unshare-uts --unshare-cgroup-try --hostname sandbox \
    --die-with-parent --new-session --proc /proc --dev /dev --chmod 1777 /dev/shm \
    --dir /usr --dir /etc --dir /etc/ssl --dir /var --dir /box --dir /box/home \
    --dir /tmp --chmod 1777 /tmp --symlink /tmp /var/tmp \
    --ro-bind "$tree" /given/tree --ro-bind "$binary" /given/test --chdir / "$@"
code=$?
# Go must see a kill as a kill, since that is the machine's doing.
[ "$code" = 137 ] && kill -KILL $$
exit "$code"
