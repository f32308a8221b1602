# shellcheck shell=sh
# The records of a broker's log that matter and are new, newest file first.
# Arguments: the broker's pid, the log, its systemd unit, the patterns (a class and an ERE on each
# line), the version last read, and the place and opening of the last record read. Any may be "".

pid=$1 unit=$3 before=$5 place=$6
export PATTERNS="$4" MARK="$7"
root=/proc/$pid/root
[ -n "$pid" ] && [ -d "$root/" ] || root=
log=$root$2
file_limit=8388608 total_limit=16777216

# A record is a line with a level or a date, and the lines after it. The last may yet grow, so the next run
# begins with it. A half-written line at the end is left for then too.
sift() {
    { tr '\000' '\n' && echo; } | awk -v place="$1" -v journal="$2" '
function stamp_of(text,    time, second) {
    if (match(text, DATE)) return substr(text, RSTART, RLENGTH)
    if (!match(text, TIME)) return ""
    time = substr(text, RSTART, RLENGTH)
    second = substr(time, 1, 2) * 3600 + substr(time, 4, 2) * 60
    if (second < last_second - 3660) day++
    last_second = second
    return "day " (day + 0) " " time
}
# Layouts differ, so this passes over whatever follows the level and is not yet a sentence.
function message_of(rest,    field, n, i) {
    if (rest !~ /^ *[|] /) {
        sub(/^( *(\[[^]]*\]|\([^)]*\)|[^ ]+ +[-:]|[a-z]+[.][^ ,]*|[-:]) )* */, "", rest)
        return rest
    }
    n = split(rest, field, / [|] /)
    if (n > 4 && field[4] ~ /^[0-9]* *- [^ ]* - [^ ]* *$/) return field[5]
    for (i = 2; i < n && field[i] !~ /[^ ] +[^ ]/; i++) continue
    return field[i]
}
function keep(queue, limit, text) {
    kept[++records] = text
    order[queue, ++queued[queue]] = records
    if (queued[queue] <= limit) return
    if (queue == "life") cut = order[queue, queued[queue] - limit]
    delete kept[order[queue, queued[queue] - limit]]
    delete order[queue, queued[queue] - limit]
}
function weight(text,    sum) {
    for (sum = 1; match(text, /took:? [0-9]+/); text = substr(text, RSTART + RLENGTH))
        sum += substr(text, RSTART + 5, RLENGTH - 5)
    return sum
}
function row_of(text, from, to,    i) {
    for (i = from; i <= to; i++) if (text ~ pattern[i]) return i
}
function record() {
    return "at " stamp "\nline " substr(message, 1, 4500) causes
}
# Of a wait, the first and the last line; of a trouble, the first and the worst in each minute.
function finish(    key, minute) {
    if (!row && !blamed) return
    if (class[row] == "life" || class[row] == "wait") {
        run = row == last_row ? run + 1 : 1
        last_row = row
        if (class[row] == "wait" && run > 2) kept[order["life", queued["life"]]] = record()
        else keep("life", 2000, record())
        if (class[row] == "life") split("", minute_of)
        return
    }
    key = row " " blamed
    minute = journal ? int(stamp / 60) : match(stamp, /:[0-9]+:/) ? substr(stamp, 1, RSTART + 2) : "-"
    # Each destination whose name collides is news; a consumer, which has an endpoint, is not.
    if (message ~ /^Failed to register MBean / && message !~ /endpoint=/) minute = minute message
    if (minute_of[key] == minute && weight(message) <= worst[key]) return
    minute_of[key] = minute
    worst[key] = weight(message)
    keep(key, 100, record())
}
function begin(line, time, text) {
    finish()
    stamp = time; message = text; causes = ""; depth = blamed = 0
    row = message ~ ANY ? row_of(message, 1, rows) : 0
    if (time != "") stamped = 1
    mark = place " " substr(line, 1, 200)
    if (!heads++) print "first", stamp "\nopening", substr(line, 1, 200)
}
function begin_at_date(line, text,    time) {
    time = stamp_of(text)
    sub(DATE_FIRST, "", text)
    begin(line, time, message_of(text))
}
function take(line,    text, time, level, end, rest) {
    text = line
    sub(/\r$/, "", text)
    if (journal && match(text, /^[0-9]+[.][0-9]+ [^ ]+ [^ ]+: /)) {
        place = time = substr(text, 1, index(text, " ") - 1)
        text = substr(text, RLENGTH + 1)
    } else if (match(text, /^[A-Z]+ *[|] (jvm [0-9]+|wrapper) *[|] [^|]*[|] /)) {
        end = RLENGTH
        time = stamp_of(substr(text, 1, end))
        text = substr(text, end + 1)
    }
    if (text ~ /^[ \t]+(at|[.][.][.]) /) return
    if (text ~ /^(Caused by: )?[a-z]+[.][A-Za-z0-9.$]*(Exception|Error)([:;]|$)/) {
        sub(/^Caused by: /, "", text)
        if (++depth > 12) sub(/^\n[^\n]*/, "", causes)
        causes = causes "\ncause " substr(text, 1, 600)
        if (text ~ ANY_CAUSE) blamed = row_of(text, rows + 1, patterns)
    } else if ((time != "" || !stamped) && text ~ /^(ERROR: |Exception in thread |Error occurred d|Terminating due )/) {
        begin(line, time, text)
    } else if (match(substr(text, 1, 120), /(INFO|WARN|ERROR|DEBUG|TRACE|FATAL)[] ]/)) {
        level = RSTART
        rest = substr(text, RSTART + RLENGTH - 1)
        sub(/^ *[]]/, "", rest)
        if (time == "" && text ~ /^[[0-9]/) time = stamp_of(substr(text, 1, level))
        if (time == "" && level <= 2 && rest ~ DATE_FIRST) begin_at_date(line, rest)
        else if (time != "" || (!stamped && level <= 2)) begin(line, time, message_of(rest))
    } else if (time == "" && text ~ DATE_FIRST) {
        begin_at_date(line, text)
    }
}
BEGIN {
    TIME = "[0-9][0-9]:[0-9][0-9]:[0-9][0-9]([.,][0-9]+)?"
    DATE = "20[0-9][0-9][-/][0-9][0-9][-/][0-9][0-9][ T]" TIME
    DATE_FIRST = "^[[ |]*" DATE "[]]?"
    patterns = split(ENVIRON["PATTERNS"], pattern, "\n")
    for (i = 1; i <= patterns; i++) {
        class[i] = substr(pattern[i], 1, index(pattern[i], " ") - 1)
        pattern[i] = substr(pattern[i], length(class[i]) + 2)
        if (class[i] == "cause") ANY_CAUSE = ANY_CAUSE (i > rows + 1 ? "|" : "") pattern[i]
        else ANY = ANY (rows++ ? "|" : "") substr(pattern[i], 2)
    }
    ANY = "^(" ANY ")"
    seeking = journal && ENVIRON["MARK"] != ""
}
NR > 1 {
    if (seeking && substr(held, 1, 200) == ENVIRON["MARK"]) { seeking = 0; print "file resumed" }
    if (held + 0 > place + 0) seeking = 0
    if (!seeking) take(held)
    if (!journal) place = sprintf("%.0f", place + length(held) + 1)
}
{ held = $0 }
END {
    if (!heads) exit
    print "last", stamp
    if (cut) print "file cut"
    for (i = cut + 1; i <= records; i++) if (i in kept) print kept[i]
    print "mark", mark
    if (row || blamed) print record()
}'
}

# A file from an offset on.
bytes_of() {
    case $1 in
    *.gz) gzip -dc <"$1" | tail -c "+$(($2 + 1))" ;;
    *) tail -c "+$(($2 + 1))" "$1" ;;
    esac
}

# A file is known by what it holds, which outlasts renaming, copying and packing.
holds_mark() {
    [ -n "$MARK" ] && [ "$(bytes_of "$1" "$place" | head -c "${#MARK}")" = "$MARK" ]
}

# Arguments: the file, its size and mtime, and the offset to begin at. Fails if it left some out.
excerpt() {
    size=$2 from=$4
    case $1 in *.gz) size=$(gzip -l <"$1" | awk 'END { print $2 + 0 }') ;; esac
    echo "modified $3"
    if [ $((size - from)) -gt $file_limit ]; then
        from=$((size - file_limit))
        echo file gap
    elif [ "$1" = "$holder" ]; then
        echo file resumed
    fi
    bytes_of "$1" "$from" | head -c $((size - from)) | sift "$from" ""
    total_limit=$((total_limit - size + from))
    [ "$from" = "$4" ]
}

rotated() {
    # shellcheck disable=SC2012
    ls -dtL "$log"[.-]* "${log%.log}"[.-][0-9]*.log* | head -n 20
}

# The log's lines name no zone. This is the JVM's, as far as it shows, with a year's changes.
zones() {
    # To Java, GMT+2 is east of Greenwich; to `date`, west.
    zone=$(cat "/proc/${pid:-0}/environ" "/proc/${pid:-0}/cmdline" | tr '\000' '\n' |
        sed -n '/^-Duser[.]timezone=GMT/y/+-/-+/; s/^TZ=//p; s/^[-+]Duser[.]timezone=//p' | tail -n 1)
    [ -z "$zone" ] || export TZ="$zone"
    awk -v now="$(date +%s)" 'BEGIN { for (h = -9000; h < 1; h++) printf "@%.0f\n", now - now % 3600 + h * 3600 }' |
        date -f - '+zone %s %z' | uniq -f 2
}

if [ -n "$unit" ] && [ ! -r "$log" ]; then
    range=--lines=20000
    [ -z "$MARK" ] || range=--since=@${place%.*}
    found=$(timeout 2 journalctl -q --no-pager -o short-unix "--unit=$unit" "$range" | sift "$place" 1)
    [ -z "$found" ] || printf 'version journal\nmodified\n%s\n' "$found"
    exit
fi

[ -r "$log" ] || exit
version=$(stat -L -c '%i %s %Y' "$log")
echo "version $version"
[ "$version" != "$before" ] || exit
[ -n "$before" ] || (zones)
# A layout that gives no records must not cost a whole reading each time.
[ -z "$before" ] || [ -n "$MARK" ] || file_limit=262144

holder='' older=''
if holds_mark "$log"; then
    holder=$log
else
    older=$(rotated)
    holder=$(printf '%s\n' "$older" | while read -r file; do
        holds_mark "$file" && printf '%s\n' "$file" && break
    done)
fi

# A slow host gives up on the oldest files, since a late answer would make its broker look hung.
[ -z "$older" ] || give_up=$(($(date +%s) + 2))
printf '%s\n' "$log" "$older" | while read -r file && [ -n "$file" ]; do
    facts=${version#* } offset=0
    if [ "$file" != "$log" ]; then
        if [ $total_limit -le 0 ] || [ "$(date +%s)" -ge "$give_up" ] || [ ! -r "$file" ]; then break; fi
        facts=$(stat -L -c '%s %Y' "$file")
        [ -n "$holder" ] || [ -z "$before" ] || [ "${facts#* }" -gt "${before##* }" ] || break
    fi
    [ "$file" != "$holder" ] || offset=$place
    excerpt "$file" "${facts% *}" "${facts#* }" "$offset" || break
    [ "$file" != "$holder" ] || break
done

# What was read during a rotation may have holes, and is asked for again.
now=$(stat -L -c '%i %s' "$log") size=${version#* }
[ "${now% *}" = "${version%% *}" ] && [ "${now#* }" -ge "${size% *}" ] &&
    { [ -z "$older" ] || [ "$older" = "$(rotated)" ]; } || echo rotating
