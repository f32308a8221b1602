# shellcheck shell=sh
# The new lines of a broker's log that may matter, unchanged, newest file first.
# Arguments: the broker's pid; the log or journald:UNIT; the words to find (see log_lines.h); the
# version last read; the position and the first characters (the anchor) of the last record read; the
# time limit in seconds; the directory of activemq.xml. All but the time limit may be "".

. probes/host/scripts/prelude.sh

pid=$1 last_version=$4 position=$5 seconds=$7 conf=$8
export WORDS="$3" ANCHOR="$6"
set_root "$pid"
log=$root$2
file_limit=8388608 total_limit=16777216

# Prints each line that has some of the words, with the exceptions near it. To show the layout and
# the times, it also prints the first and last lines and those around a midnight. Of a message that
# repeats, it prints the first and the slowest in each minute, and the last.
#
# grep is far quicker at finding words than awk. Given a match on an extra first line, it prints
# every line, and marks those that match with a colon. A half-written last line is left for later.
filter_lines() {
    plain=$(printf '%s\n' "$WORDS" | cut -c 2-)
    { printf '%s\n' "$plain" | head -n 1 && tr '\000' '\n' && echo; } |
        grep -a -n -F -A 1000000000 -e "$plain" | awk -v position="$1" -v journal="$2" '
function weight(text,    sum) {
    for (sum = 1; match(text, /took:? [0-9]+/); text = substr(text, RSTART + RLENGTH))
        sum += substr(text, RSTART + 5, RLENGTH - 5)
    return sum
}
function keep_exception(i) {
    if (i in line && line[i] ~ /Exception|Error/) kept[i] = kept[i - 1] = 1
}
function is_new(text,    i, at, key, minute) {
    for (i = 1; i <= words && !(at = index(text, word[i])); i++) continue
    if (!repeats[i]) return ++steps
    key = substr(text, at > 4 ? at - 4 : 1, length(word[i]) + 4)
    # Each destination whose MBean name collides counts; a consumer, which has an endpoint, does
    # not.
    if (word[i] ~ /MBean/ && text !~ /endpoint=/) key = substr(text, at, 400)
    minute = match(text, /[0-9][0-9]:[0-9][0-9]|1[0-9][0-9][0-9][0-9][0-9][0-9][0-9][0-9]/)
    minute = steps substr(text, 1, minute ? RSTART + RLENGTH - 1 : 0)
    latest[key] = n; latest_line[key] = text; latest_position[key] = position
    if (minute_of[key] == minute && weight(text) <= worst[key]) return 0
    minute_of[key] = minute
    return worst[key] = weight(text)
}
function take(text, found,    i) {
    if (!found && (index(text, "\tat ") || index(text, "    at ") || index(text, "#011at "))) return
    line[++n] = text; positions[n] = position
    if (found && is_new(text)) {
        kept[n] = 1; near = n + NEAR
        for (i = n - NEAR + 2; i <= n; i++) keep_exception(i)
    } else if (n <= near && !found) {
        keep_exception(n)
        if (index(text, "Caused by: ")) near = n + NEAR
    }
    if (match(text, /[0-9][0-9]:[0-9][0-9]:/)) {
        if (substr(text, RSTART, 2) + 1 < hour) kept[n] = kept[n - 1] = 1
        hour = substr(text, RSTART, 2) + 0
    }
    if (n > 2 * NEAR && !((n - NEAR) in kept)) { delete line[n - NEAR]; delete positions[n - NEAR] }
}
BEGIN {
    NEAR = 12
    words = split(ENVIRON["WORDS"], word, "\n")
    for (i = 1; i <= words; i++) { repeats[i] = word[i] ~ /^[*]/; word[i] = substr(word[i], 2) }
    seeking = journal && ENVIRON["ANCHOR"] != ""
}
NR > 2 {
    if (seeking && substr(previous, 1, 200) == ENVIRON["ANCHOR"]) { seeking = 0; print "file resumed" }
    if (seeking && previous + 0 > position + 0) seeking = 0
    if (journal && !seeking && previous ~ /^[0-9]/) position = substr(previous, 1, index(previous, " ") - 1)
    if (!seeking) take(previous, found)
    if (!journal) position += length(previous) + 1
}
{ found = substr($0, length(NR) + 1, 1) == ":"; previous = substr($0, length(NR) + 2) }
END {
    for (key in latest) { line[latest[key]] = latest_line[key]; positions[latest[key]] = latest_position[key] }
    for (i = 1; i <= n; i++)
        if (i in line) printf (journal ? "line %s %s\n" : "line %.0f %s\n"), positions[i], substr(line[i], 1, 65536)
        else if ((i - 1) in line) print "file skipped"
}'
}

# A file from an offset on.
bytes_of() {
    case $1 in
    *.gz) gzip -dc <"$1" | tail -c "+$(($2 + 1))" ;;
    *) tail -c "+$(($2 + 1))" "$1" ;;
    esac
}

# A file is recognised by its contents, which survive renaming, copying and compression.
has_anchor() {
    [ -n "$ANCHOR" ] && [ "$(bytes_of "$1" "$position" | head -c "${#ANCHOR}")" = "$ANCHOR" ]
}

# Arguments: the file, its size and mtime, and the offset to begin at. Fails if it skipped bytes.
excerpt() {
    size=$2 from=$4
    case $1 in *.gz) size=$(gzip -l <"$1" | awk 'END { print $2 + 0 }') ;; esac
    echo "modified $3"
    if [ $((size - from)) -gt $file_limit ]; then
        from=$((size - file_limit))
        echo file gap
    elif [ "$1" = "$anchor_file" ]; then
        echo file resumed
    fi
    bytes_of "$1" "$from" | head -c $((size - from)) | filter_lines "$from" ""
    total_limit=$((total_limit - size + from))
    [ "$from" = "$4" ]
}

rotated() {
    # shellcheck disable=SC2012
    ls -dtL "$log"[.-]* "${log%.*}"[.-][0-9]*."${log##*.}"* | head -n 20
}

# The log's lines have no zone. This prints the JVM's, as far as its environment shows it, with the
# changes of the last year.
zones() {
    # To Java, GMT+2 is east of Greenwich; to `date`, west.
    zone=$(cat "/proc/${pid:-0}/environ" "/proc/${pid:-0}/cmdline" | tr '\000' '\n' |
        sed -n '/^-Duser[.]timezone=GMT/y/+-/-+/; s/^TZ=//p; s/^[-+]Duser[.]timezone=//p' | tail -n 1)
    [ -z "$zone" ] || export TZ="$zone"
    # Each conversion is slow, so only a day with a change is gone through by the hour.
    awk -v now="$(date +%s)" 'BEGIN { for (d = -375; d < 1; d++) printf "@%.0f\n", now - now % 3600 + d * 86400 }' |
        date -f - '+%s %z' | uniq -f 1 |
        awk '{ for (h = NR > 1 ? -23 : 0; h < 1; h++) printf "@%.0f\n", $1 + h * 3600 }' |
        date -f - '+zone %s %z' | uniq -f 2
}

# Says so if a log4j properties file sets the broker's loggers above INFO. The nearest logger that
# has a level decides. The directory may be on another mount than the log, so it gets a time limit.
check_level() {
    for settings in log4j.properties log4j2.properties org.ops4j.pax.logging.cfg; do
        # shellcheck disable=SC2016
        timeout -s KILL 1 awk -F = '
{ gsub(/[ \t\r]/, ""); sub(/^log4j2?[.]/, "") }
$1 ~ /^root(Logger|Category)([.]level)?$/ { level[""] = $2 }
sub(/^logger[.]/, "", $1) {
    if (sub(/[.]name$/, "", $1)) id[$2] = $1
    else { sub(/[.]level$/, "", $1); level[$1] = $2 }
}
END {
    split("org.apache.activemq org.apache org", names, " ")
    for (i = 1; i <= 4 && found == ""; i++) found = level[names[i] in id ? id[names[i]] : names[i]]
    if (toupper(found) ~ /^(WARN|ERROR|FATAL|OFF)/) print "level-above-info"
}' "$root$conf/$settings"
    done
}

[ -n "$last_version" ] || [ -z "$conf" ] || check_level

# journalctl prints the oldest line first, so if this run is cut short, the next resumes there.
case $2 in journald:*)
    range=--lines=20000
    [ "$last_version" != cut-short ] || range=--lines=2000
    [ -z "$ANCHOR" ] || range=--since=@${position%.*}
    printf 'version journal\nmodified\n'
    {
        {
            timeout "$seconds" journalctl -q --no-pager --all -o short-unix \
                "--unit=${2#journald:}" "$range"
            case $? in 0) ;; 124) echo version cut-short >&3 ;; *) echo unreadable >&3 ;; esac
        } | filter_lines "$position" 1
    } 3>&1
    exit
    ;;
esac

if [ ! -r "$log" ]; then
    if is_missing "$log"; then echo missing; else echo unreadable; fi
    exit
fi
version=$(stat -L -c '%i %s %Y' "$log")
echo "version $version"
[ "$version" != "$last_version" ] || exit
[ -n "$last_version" ] || (zones)
# If the layout gave no record to resume at, each poll reads only the end of the log.
[ -z "$last_version" ] || [ -n "$ANCHOR" ] || file_limit=262144

anchor_file='' older=''
if has_anchor "$log"; then
    anchor_file=$log
else
    older=$(rotated)
    anchor_file=$(printf '%s\n' "$older" | while read -r file; do
        has_anchor "$file" && printf '%s\n' "$file" && break
    done)
fi

[ -z "$older" ] || echo has-rotated
# On a slow host the oldest files are skipped, since a late reply would make the broker look hung.
[ -z "$older" ] || stop_at=$(($(date +%s) + seconds))
printf '%s\n' "$log" "$older" | while read -r file && [ -n "$file" ]; do
    facts=${version#* } offset=0
    if [ "$file" != "$log" ]; then
        if [ $total_limit -le 0 ] || [ "$(date +%s)" -ge "$stop_at" ] || [ ! -r "$file" ]; then break; fi
        facts=$(stat -L -c '%s %Y' "$file")
        [ -n "$anchor_file" ] || [ -z "$last_version" ] || [ "${facts#* }" -gt "${last_version##* }" ] || break
    fi
    [ "$file" != "$anchor_file" ] || offset=$position
    excerpt "$file" "${facts% *}" "${facts#* }" "$offset" || break
    [ "$file" != "$anchor_file" ] || break
done

# What was read during a rotation may have gaps, so amqtop reads it again.
now=$(stat -L -c '%i %s' "$log") size=${version#* }
[ "${now% *}" = "${version%% *}" ] && [ "${now#* }" -ge "${size% *}" ] &&
    { [ -z "$older" ] || [ "$older" = "$(rotated)" ]; } || echo rotating
