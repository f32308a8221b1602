#!/bin/sh
# Takes a systemd host back to having no broker and no service for one, whatever a test has left.
cd /etc/systemd/system || exit
rm -rf '@unit' '@unit.d' ./*.wants/'@unit' /lib/systemd/system/'@unit' /run/systemd/system/'@unit'*
rm -rf /etc/activemq/instances-enabled/* /etc/activemq/instances-available/shared
systemctl daemon-reload
while pkill -KILL -u activemq; do sleep 0.1; done
rm -rf /var/run/activemq/* /var/lib/activemq/* '@base'/data/* '@base'/bin/linux-x86-64
systemctl stop '@unit'
systemctl reset-failed
