# SPDX-License-Identifier: MIT
"""Every option that a command accepts is in its --help, its page and both completions."""
import os
import pathlib
import pty
import re
import select
import shlex
import shutil

import harness
from harness import BUILD, ROOT, unwrapped

FOLDERS = [path.parent for path in ROOT.glob("*/CMakeLists.txt") if path.parent != harness.TESTS]
BASH_COMPLETION = pathlib.Path("/usr/share/bash-completion/bash_completion")
# --colour is another spelling. report accepts --type only to say which commands take it.
UNLISTED = {"--colour", "--type"}
INTERNAL_VARIABLES = {"CACHEBLAME_SELF_TEST"}


class ManualTest(harness.EndToEndTest):
    seconds = 4

    def help(self, *command):
        return self.cacheblame(*command, "--help").stdout

    def commands(self):
        listed = re.search(r"(?s)Commands:\n(.*?)\n\n", self.help())[1]
        return [line.split()[0] for line in listed.splitlines()]

    def options(self, form):
        """Leaves out those that the help gives to other subcommands."""
        command, _, subcommand = form.partition(" ")
        text = self.help(command)
        if subcommand:
            sections = re.findall(r"(?s)\nOptions of ([^:]+):(.*?)\n(?=\n)", text)
            text = "".join(lines for owners, lines in sections
                           if {subcommand, "all"} & set(owners.split()))
        return set(re.findall(r"(?m)(?:^  |^      |(?<=[A-Za-z]), )(--?[a-zA-Z][-a-z0-9]*)", text))

    def forms(self, command):
        """Returns the command with each of its subcommands, or else alone."""
        return re.findall(rf"(?m)^(?:Usage| +or): cacheblame ({command} [a-z]+)\b",
                          self.help(command)) or [command]

    def all_forms(self):
        return [form for command in self.commands() for form in self.forms(command)]

    def complaint(self, form, *words):
        """The unknown options at the end keep the command from doing anything."""
        return self.cacheblame(*form.split(), *words, "--no-such", "--no-such", status=None).stderr

    def choices(self, form, option):
        """Returns the values that the command itself says that the option must have, if any."""
        listed = re.search(r"must be ([-\w, ]+ or \S+), not", self.complaint(form, option, "?"))
        return re.split(", | or ", listed[1]) if listed else []


class Help(ManualTest):
    def test_lists_exactly_the_options_that_are_accepted(self):
        code = "".join(path.read_text() for path in (ROOT / "tools").rglob("*.[ch]"))
        declared = re.findall(r'\{"(?:(-\w), )?(--[-\w]+)', code)
        candidates = {option for options in declared for option in options if option}
        self.assertIn("--period-mode", candidates)
        for form in self.all_forms():
            listed = self.options(form)
            accepted = {option for option in candidates | listed
                        if f"unknown option {option};" not in self.complaint(form, option)}
            abbreviations = {option for option in accepted - listed if option[1] == "-" and
                             any(other.startswith(option) for other in listed)}
            self.assertEqual(accepted - abbreviations - (UNLISTED - listed), listed, form)

    def test_each_subcommand_gives_its_commands_help(self):
        for form in self.forms("trace"):
            self.assertEqual(self.help(*form.split()), self.help("trace"))

    def test_has_examples_and_statuses_and_fits_a_terminal(self):
        for command in self.commands():
            text = self.help(command)
            self.assertRegex(text, rf"\nThe exit status (?s:.*)\nExamples:\n  .*blame {command}")
            self.assertEqual([line for line in text.splitlines() if len(line) > 80], [])


class Pages(ManualTest):
    def render(self, name):
        result = self.execute(["man", "--warnings", "--local-file", BUILD / "man" / name],
                              env={"MANWIDTH": "400"})
        self.assertEqual(result.stderr, "", name)
        self.assertNotRegex(result.stdout, "@[A-Z_]+@")
        return result.stdout

    def setUp(self):
        super().setUp()
        self.require_tools("man", "mandoc")

    def test_pages_are_well_formed(self):
        self.execute(["mandoc", "-T", "lint", "-W", "warning", *BUILD.glob("man/*.[13]")])

    def test_pages_say_all_that_help_does(self):
        overview = self.render("cacheblame.1")
        for command in self.commands():
            self.assertIn(f"cacheblame-{command}(1)", overview)
            page = self.render(f"cacheblame-{command}.1")
            headings = re.findall(r"(?m)^ +(-.*?)(?:  |$)", page)
            self.assertLessEqual(self.options(command), set(re.split("[ ,[]+", " ".join(headings))))
            words = unwrapped(page)
            for line in self.help(command).replace("`", "").splitlines():
                self.assertIn(unwrapped(re.sub("Usage:|Examples:|^ +or:", "", line)), words)

    def test_pages_name_every_variable_and_macro(self):
        pages = "".join(path.read_text() for path in BUILD.glob("man/*.1"))
        code = "".join(path.read_text() for folder in FOLDERS
                       for path in folder.rglob("*.[ch]"))
        variables = set(re.findall(r'"(CACHEBLAME_[A-Z_]+)"', code)) - INTERNAL_VARIABLES
        self.assertIn("CACHEBLAME_OPTIONS", variables)
        self.assertEqual([name for name in variables if name not in pages], [])
        header = (ROOT / "include/cacheblame.h").read_text()
        page = self.render("cacheblame.h.3")
        for macro in re.findall(r"#define (CACHEBLAME_\w+[A-Z])\(", header):
            self.assertIn(macro, page)


class Completion:
    """Types at a real shell, in which Ctrl-O inserts all matches, and Ctrl-T prints the line."""

    def start(self, shell, set_up):
        self.terminal, other = pty.openpty()
        self.addCleanup(os.close, self.terminal)
        self.write("set-up", set_up)
        self.spawn(["setsid", "--ctty", "--wait", *shell], stdin=other, stdout=other, stderr=other,
                   env={"PATH": f"{BUILD}:{os.environ['PATH']}", "HOME": str(self.folder),
                        "TERM": "dumb"})
        os.close(other)
        self.type(". ./set-up; echo '<''<ready>''>'\n")
        self.addCleanup(os.write, self.terminal, b"exit\n")

    def type(self, keys):
        os.write(self.terminal, keys.encode())
        output = b""
        while not (found := re.search(b"<<(.*)>>", output)):
            self.assertTrue(select.select([self.terminal], [], [], harness.TIMEOUT)[0], output)
            output += os.read(self.terminal, 4096)
        return found[1].decode()

    def assert_completes(self, line, rest):
        completed = self.type(f"cacheblame {line}\t\x14")
        self.assertEqual(completed.rstrip(" ="), f"cacheblame {line}{rest}".rstrip(" ="))

    def offered(self, line):
        words = self.type(f"cacheblame {line}\x0f\x14").split()
        return {word.rstrip("=") for word in words[line.count(" ") + 1:]}

    def test_every_command_option_and_choice(self):
        self.assertEqual(self.offered(""), set(self.commands()))
        for form in self.all_forms():
            options = {option for option in self.options(form) if option.startswith("--")}
            self.assertEqual(self.offered(f"{form} --"), options)
            for option in options:
                if choices := self.choices(form, option):
                    self.assertEqual(self.offered(f"{form} {option} "), set(choices))
        self.assertEqual({f"trace {word}" for word in self.offered("trace ")},
                         set(self.forms("trace")))

    def test_values_files_and_the_profiled_command(self):
        shutil.copy(ROOT / "tests/formats/1/simulated.db", self.folder / "my run.db")
        (self.folder / "solver").touch(0o755)
        (self.folder / "input.dat").touch()
        for line, rest in [("--vers", "ion"), ("help doc", "tor"), ("report --det", ""),
                           ("report --by=fi", "eld"), ("diff --format p", ""),
                           ("record -e tl", "b-misses"), ("sim --cache sky", "lake"),
                           ("report my", r"\ run.db"), ("diff input.dat my", r"\ run.db"),
                           ("record -o inp", "ut.dat"), ("record --period inp", ""),
                           ("report --level cy", ""), (r"report my\ run.db --level cy", "cles"),
                           ("record ./sol", "ver"), ("record -q -o x -- cachebla", "me"),
                           ("record -- ./solver inp", "ut.dat"), ("record ./solver --sour", ""),
                           ("trace sh", "ow"), ("trace show inp", "ut.dat"),
                           ("trace show --form", "at"), ("trace record -q cachebla", "me"),
                           ("trace show --cod", ""), ("trace pack --li", "ne"),
                           ("trace record --li", "mit"), ("trace record --codec ps", "nap"),
                           ("trace --he", "lp"), ("sim --trace inp", "ut.dat"),
                           ("sim --reuse=s", "ampled"), ("sim --reuse=e", "xact"),
                           ("sim --reuse ./sol", "ver"), ("sim --reuse=exact --det", "ail"),
                           ("sim --reuse sampled ./sol", "ver"), ("report --reuse inp", "ut.dat"),
                           ("predict --model b", "inomial"), ("predict inp", "ut.dat"),
                           ("predict --size 9 40:inp", "ut.dat"), ("predict --size inp", ""),
                           ("predict --size 9 1.5k:a 2k:my", r"\ run.db"),
                           ("sim --cache=L1=32K:8:64 cacheblame doctor --no-s", "elf-test")]:
            with self.subTest(line):
                self.assert_completes(line, rest)


class Bash(Completion, ManualTest):
    def setUp(self):
        super().setUp()
        if not BASH_COMPLETION.exists():
            self.skipTest("bash-completion is not installed")
        self.start(["bash", "--norc", "-i"], f"""
            . {BASH_COMPLETION}
            . {shlex.quote(str(BUILD))}/completions/cacheblame.bash
            show() {{ echo "<<$READLINE_LINE>>"; READLINE_LINE=; }}
            bind -x '"\\C-t": show'
            bind '"\\C-o": insert-completions'
            unset HISTFILE
        """)


class Zsh(Completion, ManualTest):
    def setUp(self):
        super().setUp()
        self.require_tools("zsh")
        self.start(["zsh", "-f", "-i"], f"""
            fpath=({shlex.quote(str(BUILD))}/completions $fpath)
            autoload -U compinit && compinit -u -D
            show() {{ print -r -- "<<$BUFFER>>"; BUFFER=; }}
            zle -N show && bindkey '^T' show
            zle -C all complete-word _generic && bindkey '^O' all
            zstyle ':completion:all:*' completer _all_matches _complete
            zstyle ':completion:all:*' insert true
        """)
