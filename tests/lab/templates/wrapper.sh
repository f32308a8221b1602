#!/bin/sh
# bin/linux-x86-64/activemq: the Java service wrapper's control script, of which Debian has the body.
# shellcheck disable=SC2034 # the body reads these
APP_NAME=ActiveMQ APP_LONG_NAME="ActiveMQ Broker"
WRAPPER_CMD=/usr/sbin/wrapper WRAPPER_CONF=wrapper.conf PIDDIR='@base/data' PIDFILE_CHECK_PID=true
WAIT_AFTER_STARTUP=0 WAIT_FOR_STARTED_STATUS=false SERVICE_MANAGEMENT_TOOL=initd RUN_LEVEL=20
# shellcheck source=/dev/null
. /usr/share/wrapper/daemon.sh
