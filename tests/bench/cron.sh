#!/bin/sh
# cron.sh PACKAGE COMMAND: in a private mount namespace, hides the machine's crontabs, puts ./cron.d
# in their place and only then makes ./cron. Runs COMMAND in any case.
set -u
mkdir cron.d &&
    mount -t tmpfs tmpfs /run && mkdir /run/upper /run/work &&
    mount -t overlay overlay -o lowerdir=/etc,upperdir=/run/upper,workdir=/run/work /etc &&
    mount -t tmpfs tmpfs /var/spool && mkdir -p /var/spool/cron/crontabs /etc/cron.d &&
    mount --bind cron.d /etc/cron.d && rm -f /etc/crontab /etc/pam.d/cron &&
    touch /etc/crontab && cp "$1/etc/pam.d/cron" /etc/pam.d &&
    ln -s "$1/usr/sbin/cron" .
exec "$2"
