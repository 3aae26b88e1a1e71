#!/bin/sh
# Publishes text and reads its counts with the nats CLI, which finds the server in NATS_URL.
set -eu

# A request is answered once the text is stored. `nats pub` would not wait.
nats request --raw jetcount.default.lines 'to be or not to be' >/dev/null

# "wait" first counts all that was already sent.
nats request --raw jetcount.default.query.top '{"n":2,"wait":true}'

# A bare word is a query too.
nats request --raw jetcount.default.query.get not
