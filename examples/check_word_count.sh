#!/bin/bash
# Runs the word count, shows the commonest words, and compares every count with sort | uniq -c.
# usage: check_word_count.sh OSHRUN PES WORD_COUNT FILE...
set -euo pipefail
export LC_ALL=C

oshrun=$1 pes=$2 word_count=$3
shift 3
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# Each file is read twice, so what comes from a pipe is kept.
files=()
for file in "$@"; do
    if [[ -p $file || -c $file ]]; then
        cat <"$file" >"$scratch/input${#files[@]}"
        file=$scratch/input${#files[@]}
    fi
    files+=("$file")
done

"$oshrun" -n "$pes" "$word_count" "${files[@]}" >"$scratch/counts" </dev/null

for file in "${files[@]}"; do
    cat <"$file"
    echo
done | tr -s '[:space:]' '\n' | sed '/^$/d' | sort | uniq -c | sort >"$scratch/expected"

head -n 10 "$scratch/counts" | cut -b 1-100 | tr '\000-\010\016-\037\177' '?'
total=$(cut -b 1-24 "$scratch/counts" | tr -d '\000' | awk '{ n += $1 } END { printf "%.0f", n }')
echo "files: ${#files[@]}, words: $total, different words: $(wc -l <"$scratch/counts"), PEs: $pes"

if ! sort "$scratch/counts" | cmp -s - "$scratch/expected"; then
    echo "The counts differ from those of sort | uniq -c." >&2
    exit 1
fi
echo "Every count agrees with sort | uniq -c."
