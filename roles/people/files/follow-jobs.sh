#!/bin/sh
# Usage: follow-jobs.sh yes|no
# With yes, a person without sudo gets in only while they have a job here, and their session becomes part of that job.
# An image without Slurm's module for that keeps them out altogether.
set -eu
file=/etc/pam.d/sshd
sed -i -e '/# dcsuite$/d' -e 's/^#dcsuite# //' $file
[ "$1" = yes ] || exit 0

judge=pam_deny.so
for module in /usr/lib/*/security/pam_slurm_adopt.so; do
  [ ! -e "$module" ] || judge=pam_slurm_adopt.so
done
# common-session has pam_systemd, which would move the session out of the job again.
sed -i 's/^@include common-session$/#dcsuite# &\
session [success=1 default=ignore] pam_succeed_if.so quiet user ingroup dcs-users # dcsuite\
session substack common-session # dcsuite/' $file
cat >>$file <<LINES
account [success=1 default=ignore] pam_succeed_if.so quiet user notingroup dcs-users # dcsuite
account required $judge # dcsuite
account optional pam_permit.so # dcsuite
LINES
