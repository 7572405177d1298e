# SPDX-License-Identifier: MIT
# Fills a page's template from its command's --help. Runs after cmake/read_help.awk, with the
# variables `version` and `date`.

function escape(text) {
    gsub(/\\/, "\\e", text)
    gsub(/-/, "\\-", text)
    gsub(/'/, "\\(aq", text)
    return text ~ /^\./ ? "\\&" text : text
}

# Options are bold, and words in capitals that stand for a value are in italics.
function mark_up(text,    done, word) {
    while (match(text, /[-A-Za-z0-9_]+/)) {
        word = substr(text, RSTART, RLENGTH)
        done = done escape(substr(text, 1, RSTART - 1))
        text = substr(text, RSTART + RLENGTH)
        if (word ~ /^--?[a-zA-Z]/)
            done = done "\\fB" escape(word) "\\fR"
        else if (word ~ /^[A-Z][-A-Z_]*$/ && word in is_value)
            done = done "\\fI" escape(word) "\\fR"
        else
            done = done escape(word)
    }
    return done escape(text)
}

function note_values(text,    words, count, i) {
    count = split(text, words, /[^-A-Za-z_]+/)
    for (i = 1; i <= count; i++)
        is_value[words[i]]
}

# A line that starts with "word:" describes one choice, and keeps its place.
function print_text(text,    lines, count, i) {
    gsub(/`/, "", text)
    count = split(text, lines, "\n")
    for (i = 1; i < count; i++) {
        if (i > 1 && lines[i] ~ /^[a-z]+(, [a-z]+)*: /)
            print ".br"
        print lines[i] == "" ? ".PP" : mark_up(lines[i])
    }
}

function print_list(of_options,    i) {
    for (i = 1; i <= options[command]; i++) {
        if ((option[command, i] ~ /^-/) != of_options)
            continue
        if (owners[command, i] != owners[command, i - 1])
            print ".SS Options of " owners[command, i] ":"
        print ".TP"
        print of_options ? mark_up(option[command, i]) \
                         : ".BR cacheblame\\-" option[command, i] " (1)"
        print_text(meaning[command, i])
    }
}

FNR == 1 {
    for (i = 1; i <= usages[command]; i++)
        note_values(usage[command, i])
    for (i = 1; i <= options[command]; i++)
        note_values(option[command, i])
}

/^\.TH / { print $0, date, "\"cacheblame " version "\" \"cacheblame manual\""; print ".nh\n.ad l"; next }
$0 == "@SYNOPSIS@" {
    for (i = 1; i <= usages[command]; i++) {
        match(usage[command, i], /^[a-z ]*[a-z]/)
        name_length = RLENGTH
        if (i > 1)
            print ".br"
        print ".B " substr(usage[command, i], 1, name_length)
        print mark_up(substr(usage[command, i], name_length + 2))
    }
    next
}
$0 == "@ABOUT@" { print_text(about[command]); next }
$0 == "@COMMANDS@" { print_list(0); next }
$0 == "@OPTIONS@" { print_list(1); next }
$0 == "@EXIT_STATUS@" { print_text(exit_status[command]); next }
$0 == "@EXAMPLES@" {
    print ".EX"
    for (i = 1; i <= examples[command]; i++)
        print escape(example[command, i])
    print ".EE"
    next
}
{ print }
