#!/bin/sh
# The first process of an emulated guest. It starts only what NFS and SSH need, since under
# emulation systemd alone takes minutes to boot. The kernel's command line sets $guest.
PATH=/usr/sbin:/usr/bin
server=192.168.77.1

mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs devtmpfs /dev
mount -t tmpfs tmpfs /run
ln -s /proc/self/fd /dev/fd
mkdir /run/sshd /run/rpcbind /run/rpc_pipefs
echo "${guest:?}" >/proc/sys/kernel/hostname
echo 0 >/proc/sys/kernel/dmesg_restrict
modprobe -a virtio_pci virtio_net

# eth0 leads to the test. Each broker's host has a link of its own to the file server.
{
    echo "link set lo up"
    echo "link set eth0 up"
    echo "link set eth1 up"
    echo "address add 10.0.2.15/24 dev eth0"
    case $guest in
    nfs)
        echo "link set eth2 up"
        echo "address add $server peer 192.168.77.11 dev eth1"
        echo "address add $server peer 192.168.77.12 dev eth2"
        ;;
    mq-a) echo "address add 192.168.77.11 peer $server dev eth1" ;;
    mq-b) echo "address add 192.168.77.12 peer $server dev eth1" ;;
    esac
} | ip -batch -

rpcbind
if [ "$guest" = nfs ]; then
    mount -t nfsd nfsd /proc/fs/nfsd
    mount -t rpc_pipefs rpc_pipefs /run/rpc_pipefs
    nfsdcld
    exportfs -r
    rpc.mountd
    rpc.nfsd
fi
# After a restart this also tells the NFSv3 clients to claim their locks again.
rpc.statd

# The shell stays, to collect the processes whose parents have gone.
/usr/sbin/sshd -D &
wait
