# SPDX-License-Identifier: MIT
# Puts a table in place of the line @TABLE@ in a completion script. Runs after cmake/read_help.awk.
# Each row is a quoted word of one of these forms:
#
#   COMMAND|SHORT|LONG|VALUE|OFFER|MEANING    an option; VALUE is empty if it takes none
#   COMMAND||||OFFER|MEANING                  a command and its operands, or its subcommands
#   COMMAND SUBCOMMAND||||OFFER|              a subcommand and its operands
#
# COMMAND is "cacheblame" for the options before any. OFFER is a list of words, or one of @file,
# @folder, @pid, @level and @command.

function print_row(command, short, long, value, offer, text) {
    gsub(/[\n|]/, " ", text)
    gsub(/`/, "", text)
    gsub(/'/, "'\"'\"'", text)
    print "    '" command "|" short "|" long "|" value "|" offer "|" trim(text) "'"
}

function offer_for(command, long, value) {
    if ((command, long) in offers)
        return offers[command, long]
    if (("*", long) in offers)
        return offers["*", long]
    return value == "FILE" ? "@file" : value ~ /^(FOLDER|DIR)/ ? "@folder" : value ~ /^PID/ ? "@pid" : ""
}

function print_options(command, names, text,    parts, count, i, words, short) {
    count = split(names, parts, ", ")
    for (i = 1; i <= count; i++) {
        split(parts[i], words, " ")
        if (words[1] !~ /^--/) {
            short = words[1]
            continue
        }
        print_row(command, short, words[1], words[2], offer_for(command, words[1], words[2]), text)
        short = ""
    }
}

function operands_in(line) {
    sub(/\[OPTION\]/, "", line)
    return line ~ /COMMAND/ ? "@command" : line ~ /[A-Z]/ ? "@file" : ""
}

# A command with subcommands has a line of usage for each.
function print_command(command, text,    i, words, subcommands) {
    for (i = 1; i <= usages[command]; i++) {
        split(usage[command, i], words, " ")
        if (words[3] !~ /^[a-z]+$/)
            continue
        print_row(command " " words[3], "", "", "", operands_in(usage[command, i]), "")
        subcommands = subcommands " " words[3]
    }
    print_row(command, "", "", "", subcommands ? trim(subcommands) : operands_in(usage[command, 1]),
              text)
}

FILENAME ~ /values\.txt$/ {
    if (/^(#|$)/)
        next
    offer = $0
    sub(/^[^ ]+ [^ ]+ /, "", offer)
    for (i = split($1, owners, ","); i > 0; i--)
        offers[owners[i], $2] = offer
    next
}

$0 == "@TABLE@" {
    for (c = 1; c <= command_count; c++) {
        for (i = 1; i <= options[commands[c]]; i++) {
            names = option[commands[c], i]
            if (names ~ /^-/)
                print_options(commands[c], names, meaning[commands[c], i])
            else
                print_command(names, meaning[commands[c], i])
        }
    }
    next
}
{ print }
