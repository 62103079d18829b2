#!/bin/sh
# Writes the manual's examples and the golden reports. Usage: goldens.sh GPUANALYZE ROOT
set -eu
analyze=$1 examples=$2/docs/examples golden=$2/tests/data/golden
recordings=$(dirname "$0")/recordings
mkdir -p "$examples" "$golden"
"$analyze" --top 12 -o "$examples/report.md" "$recordings/gpt2-train.db"
"$analyze" --top 4 -o "$examples/lines.md" "$recordings/slow-product.db"
"$analyze" diff --fail-over 5% -o "$examples/diff.md" \
  "$recordings/solver/same0.db" "$recordings/solver/twice0.db" 2>/dev/null || [ $? = 1 ]
"$analyze" "$recordings/zoo-deep.db" >"$golden/zoo-deep.md"
"$analyze" "$recordings/planted.db" >"$golden/planted.md"
