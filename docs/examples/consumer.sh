#!/bin/sh
# A queue consumer that does each job once, however often and to however many workers its message is
# delivered. It reads one JSON message a line, such as {"id":"order-17","amount":10}.
# Usage: SEMEL_URL=http://127.0.0.1:8787 SEMEL_TOKEN=... consumer.sh LEDGER_FILE <messages
set -eu
ledger=$1

# Prints Semel's answer to a call about $message. curl sends it again after a timeout or a 503.
call() {
    printf '%s' "$message" |
        jq -c --arg token "$attempt" \
            "{method: \"charge\", actorId: \"shop\", key: .id, args: ., claimToken: \$token} + $1" |
        curl -sS --retry 5 "$SEMEL_URL/idempotency" -H "Authorization: Bearer $SEMEL_TOKEN" -d @- |
        jq -sc last
}

while read -r message; do
    # A token of our own, new for each attempt, makes the claim itself safe to send again.
    attempt=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
    answer=$(call '{op: "claim", waitMs: 30000}')
    if [ "$(printf '%s' "$answer" | jq -r .data.state)" = claimed ]; then
        printf '%s\n' "$message" >>"$ledger" # The job.
        answer=$(call '{op: "put", result: {charged: .amount}}')
    fi
    # Only with a result in hand may the message be acknowledged.
    printf '%s' "$answer" | jq -c 'if .data.state == "completed" then .data.result else error(.error) end'
done
