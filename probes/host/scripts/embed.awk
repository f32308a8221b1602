# Prints a script as amqtop sends it to a host. Usage: awk -f embed.awk SCRIPT
#
# A line ". PATH" is replaced by that file, once, because a broker's host does not have the file.
#
# Lines that are only a comment are left out, because the text travels over SSH and sudo logs it.
# That includes the comments of an awk program in quotes, so no other quoted text may have a line
# that starts with "# ". The same would go for a here-document, which is refused instead.

function die(reason) {
    print reason >"/dev/stderr"
    exit 1
}

function embed(file,    line, status, continued) {
    if (file in embedded) return
    embedded[file]
    while ((status = (getline line <file)) > 0) {
        if (line ~ /^[ \t]*#( |$)/ && !continued) continue
        if (line ~ /<<-?[ ]*["'\\]?[A-Z]/) die(file ": use printf in place of a here-document")
        if (line ~ /^[.] [a-z_\/]+[.]sh$/) embed(substr(line, 3))
        else print line
        continued = line ~ /\\$/
    }
    if (status < 0) die(file ": cannot be read")
}

BEGIN { embed(ARGV[1]) }
