# SPDX-License-Identifier: MIT
# Reads files named COMMAND.help, which hold what --help prints. The programs that make manual pages
# and completions follow this one, and get for each command:
#
#   usage[command, 1..usages[command]]       without "Usage:"
#   option[command, 1..options[command]]     as in "-o, --output FILE"; a command's name for the
#   meaning[command, 1..options[command]]    list of commands. Lines end in newlines.
#   owners[command, 1..options[command]]     under "Options of pack and show:", "pack and show"
#   example[command, 1..examples[command]]
#   about[command], exit_status[command]     paragraphs

function trim(text) {
    sub(/^ +/, "", text)
    sub(/ +$/, "", text)
    return text
}

# The meaning follows the last of the options, which may have a value in capitals. One that may be
# left out is written as in --reuse[=MODE].
function add_options(text,    form, names) {
    form = "-[-a-zA-Z0-9]+( [A-Z][-A-Z_=+:,.]*[A-Z_.]| [A-Z]|[[]=[A-Z]+])?"
    if (!match(text " ", "^" form "(, " form ")* "))
        match(text, /^[^ ]+ /)
    names = substr(text, 1, RLENGTH - 1)
    option[command, ++options[command]] = names
    owners[command, options[command]] = section
    text = trim(substr(text, length(names) + 1))
    meaning[command, options[command]] = text == "" ? "" : text "\n"
}

FILENAME ~ /\.help$/ {
    if (FNR == 1) {
        command = FILENAME
        gsub(/^.*\/|\.help$/, "", command)
        commands[++command_count] = command
        part = section = ""
    }
    if ($0 == "") {
        part = ""
    } else if (/^Options of .*:$/) {
        section = $0
        gsub(/^Options of |:$/, "", section)
    } else if (sub(/^(Usage:| +or:) +/, "") || /^ +cacheblame / && part == "usage") {
        usage[command, ++usages[command]] = trim($0)
        part = "usage"
    } else if (/^(Examples|Commands):$/) {
        part = $0
    } else if (part == "Examples:") {
        example[command, ++examples[command]] = substr($0, 3)
    } else if (/^(  |      )-/ || part == "Commands:") {
        add_options(trim($0))
    } else if (/^ /) {
        meaning[command, options[command]] = meaning[command, options[command]] trim($0) "\n"
    } else if (/^The exit status/ || part == "status") {
        exit_status[command] = exit_status[command] $0 "\n"
        part = "status"
    } else {
        if (part != "about" && about[command] != "")
            about[command] = about[command] "\n"
        about[command] = about[command] $0 "\n"
        part = "about"
    }
    next
}
