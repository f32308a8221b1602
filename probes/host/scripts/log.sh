# shellcheck shell=sh
# The new lines of a broker's log that may matter, as they are, newest file first.
# Arguments: the broker's pid, the log or journald:UNIT, the words (see log_lines.h), the version
# last read, the place and opening of the last record read, and the seconds that it should take.
# All but the last may be "".

. probes/host/scripts/prelude.sh

pid=$1 before=$4 place=$5 seconds=$7 conf=$8
export WORDS="$3" MARK="$6"
set_root "$pid"
log=$root$2
file_limit=8388608 total_limit=16777216

# Passes on each line that has some of the words, with the exceptions near it; and to show the
# layout and the times, the first and last lines and those around a midnight. Of a message that
# repeats, it passes the first and the slowest in each minute, and the last.
# grep is far quicker at finding words than awk. Given a match on a first line of our own, it prints
# every line, and marks those that match with a colon. A half-written last line is left for later.
sift() {
    plain=$(printf '%s\n' "$WORDS" | cut -c 2-)
    { printf '%s\n' "$plain" | head -n 1 && tr '\000' '\n' && echo; } |
        grep -a -n -F -A 1000000000 -e "$plain" | awk -v place="$1" -v journal="$2" '
function weight(text,    sum) {
    for (sum = 1; match(text, /took:? [0-9]+/); text = substr(text, RSTART + RLENGTH))
        sum += substr(text, RSTART + 5, RLENGTH - 5)
    return sum
}
function keep_exception(i) {
    if (i in line && line[i] ~ /Exception|Error/) kept[i] = kept[i - 1] = 1
}
function is_news(text,    i, at, key, minute) {
    for (i = 1; i <= words && !(at = index(text, word[i])); i++) continue
    if (!repeats[i]) return ++steps
    key = substr(text, at > 4 ? at - 4 : 1, length(word[i]) + 4)
    # Each destination whose name collides is news; a consumer, which has an endpoint, is not.
    if (word[i] ~ /MBean/ && text !~ /endpoint=/) key = substr(text, at, 400)
    minute = match(text, /[0-9][0-9]:[0-9][0-9]|1[0-9][0-9][0-9][0-9][0-9][0-9][0-9][0-9]/)
    minute = steps substr(text, 1, minute ? RSTART + RLENGTH - 1 : 0)
    latest[key] = n; latest_line[key] = text; latest_place[key] = place
    if (minute_of[key] == minute && weight(text) <= worst[key]) return 0
    minute_of[key] = minute
    return worst[key] = weight(text)
}
function take(text, found,    i) {
    if (!found && (index(text, "\tat ") || index(text, "    at ") || index(text, "#011at "))) return
    line[++n] = text; places[n] = place
    if (found && is_news(text)) {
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
    if (n > 2 * NEAR && !((n - NEAR) in kept)) { delete line[n - NEAR]; delete places[n - NEAR] }
}
BEGIN {
    NEAR = 12
    words = split(ENVIRON["WORDS"], word, "\n")
    for (i = 1; i <= words; i++) { repeats[i] = word[i] ~ /^[*]/; word[i] = substr(word[i], 2) }
    seeking = journal && ENVIRON["MARK"] != ""
}
NR > 2 {
    if (seeking && substr(held, 1, 200) == ENVIRON["MARK"]) { seeking = 0; print "file resumed" }
    if (seeking && held + 0 > place + 0) seeking = 0
    if (journal && !seeking && held ~ /^[0-9]/) place = substr(held, 1, index(held, " ") - 1)
    if (!seeking) take(held, found)
    if (!journal) place += length(held) + 1
}
{ found = substr($0, length(NR) + 1, 1) == ":"; held = substr($0, length(NR) + 2) }
END {
    for (key in latest) { line[latest[key]] = latest_line[key]; places[latest[key]] = latest_place[key] }
    for (i = 1; i <= n; i++)
        if (i in line) printf (journal ? "line %s %s\n" : "line %.0f %s\n"), places[i], substr(line[i], 1, 65536)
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
    ls -dtL "$log"[.-]* "${log%.*}"[.-][0-9]*."${log##*.}"* | head -n 20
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

[ -n "$before" ] || [ -z "$conf" ] || check_level

# journalctl prints the oldest line first, so the next run goes on from where this one is cut short.
case $2 in journald:*)
    range=--lines=20000
    [ "$before" != cut-short ] || range=--lines=2000
    [ -z "$MARK" ] || range=--since=@${place%.*}
    printf 'version journal\nmodified\n'
    {
        {
            timeout "$seconds" journalctl -q --no-pager --all -o short-unix \
                "--unit=${2#journald:}" "$range"
            case $? in 0) ;; 124) echo version cut-short >&3 ;; *) echo unreadable >&3 ;; esac
        } | sift "$place" 1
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

[ -z "$older" ] || echo has-rotated
# A slow host gives up on the oldest files, since a late answer would make its broker look hung.
[ -z "$older" ] || give_up=$(($(date +%s) + seconds))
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
