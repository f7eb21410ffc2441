#!/bin/sh
# A nightly job: sums up the orders in a folder that all hosts share.
# Usage: nightly.sh FOLDER
set -eu
cd "$1"

# With --on-lapse retry, another host starts again from the top if this one dies at any line. So the
# report gets its name only once it is whole, and each attempt has a draft of its own.
draft="draft-$SEMEL_FENCE"
awk '{ sum += $2 } END { print NR " orders, " sum + 0 " in all" }' orders >"$draft"
mv "$draft" report
echo "attempt $SEMEL_ATTEMPT wrote: $(cat report)"
