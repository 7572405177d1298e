# SPDX-License-Identifier: MIT
"""Usage: seeds.py FOLDER. Writes synthetic first inputs and a dictionary for each fuzz target."""
import pathlib
import re
import struct
import subprocess
import sys

TESTS = pathlib.Path(__file__).resolve().parent.parent
sys.path += [str(TESTS / "import"), str(TESTS / "trace")]
import recordings  # noqa: E402
import trace_file  # noqa: E402
from recordings import Recording, words  # noqa: E402

SPE = recordings.spe_load(0x10008, 6000) + recordings.spe_load(0x10000, tid=101) + b"\0\x43\x0e\x01"
WORDS = {
    "perf_data": "PERFILE2 arm_spe_0 ibs_op cpu_core cpu_atom mem-loads mem-stores //anon [heap] "
                 "[stack] [vdso] /dev/zero /SYSV (deleted) GenuineIntel AuthenticAMD --",
    "cache_spec": "L1= L2= TLB= :lru :plru :fifo :random :wt :wb full direct -way KiB MB bytes "
                  "entries prefetch host zen4 generic 1.25",
    "text_trace": "0x ==1== --1-- Command: SB ,4096 ,0 ffffffffffffffff // BZh",
    "psnap_text": "object block loop history path main read write modify size from name "
                  "strides none where exit then walk align range step follow jump weight note "
                  "reuse fresh after B1 1048575 ,000 ; "
                  "uncounted ^0 ^17592186044416 0xffffffffffffffff 9223372036854775807 L1 I1 P1",
    "event_name": "misses l1- tlb- latency= stores cpu/ config= config1= period= :pp r0x",
    "source": "sizeof( new return for( while( do #pragma #define -> :: /* */ // R\"x( this-> "
              "static_cast< template< std:: let mut ALLOCATE( enddo continue !$omp stat= source= "
              "=> subroutine function end call",
}


def perf_data():
    def started(*arguments, **options):
        recording = Recording(*arguments, **options)
        recording.start(10, 100, "first")
        recording.map(20, 100, 0x10000, "/data/first")
        recording.map(20, 100, 0x20000, "//anon")
        recording.task(30, 100, 101)
        recording.features[11] = struct.pack("I", 2) + recordings.text("--") + recordings.text("a")
        return recording

    fields = recordings.USUAL | recordings.ADDR
    spe = started("arm_spe_0", "0x00000000410fd4f0", fields, config=1)
    spe.announce_spe()
    spe.switch(1000, 0, 100, 101)
    spe.trace(SPE, 0, 100)
    spe.task(20000, 100, 101, ends=True)
    ibs = started("ibs_op", "AuthenticAMD,25,17,1", fields | recordings.RAW, config=1 << 19)
    ibs.sample(50, 100, 0x20000, recordings.ibs_registers(0x10000, 3, 0x12c00120081))
    pebs = started("cpu", "GenuineIntel,6,85,4", fields | recordings.WEIGHT | recordings.DATA_SRC,
                   config=0x1cd)
    for time in 40, 10**9:
        pebs.sample(time, 100, 0x10040, words(100, 0x10468100442))
    packed = started("other", "GenuineIntel,6,85,4", fields)
    packed.sample(40, 100, 0x20000)
    # A zstd frame of one block that is stored as it is.
    plain = b"".join(packed.records)
    frame = b"\x28\xb5\x2f\xfd\0\0" + (len(plain) << 3 | 1).to_bytes(3, "little") + plain
    packed.records = [recordings.record(81, frame, 0)]
    for recording in spe, ibs, pebs, packed, recordings.every_field():
        yield from (recording.as_file(), recording.as_pipe())


def strings_in(test, pattern):
    """The string literals of a unit test that match."""
    found = re.findall(r'"((?:[^"\\\n]|\\.)*)"', (TESTS / test).read_text())
    return [text.encode().decode("unicode_escape").encode("latin-1")
            for text in found if re.search(pattern, text)]


def source():
    for text in strings_in("naming/test_text.c", "@|(?i:allocate)"):
        for language in (1, 2) if re.search(rb"(?i)allocate *\(", text) else (0,):
            yield bytes([language, 0x40]) + text
    for language, name in enumerate(["shapes.cpp", "shapes.f90"]):
        yield bytes([language, 0x40]) + (TESTS / "loops/programs" / name).read_bytes()
    yield b"\2\0      DO 10 I = 1, N\nC     NOTE\n      @ALLOCATE(A(N),\n     &  B(N))\n   10 END"


def sections(folder, *options):
    """Compiles a program with many kinds of loop, and maps the names of its sections to them."""
    path = folder / "shapes.o"
    subprocess.run(["clang", "-O1", "-c", "-w", "-ffunction-sections", *options, "-o", path,
                    TESTS / "loops/programs/shapes.c"], check=True)
    content = path.read_bytes()
    start, count, names = struct.unpack_from("40xQ12xHH", content)
    headers = [struct.unpack_from("I20xQQ", content, start + 64 * i) for i in range(count)]
    return {content[headers[names][1] + name:].partition(b"\0")[0].decode():
            content[offset:offset + size] for name, offset, size in headers}


def overflowing_frame():
    """The place of the saved rbp is 2^62 times a factor of -8."""
    common = struct.pack("<II", 9, 0) + b"\1\0\1\x78\x10"
    function = struct.pack("<IQQ", len(common) + 4, 0x1000, 16) + b"\x86" + b"\x80" * 8 + b"\x40"
    return words(0x1000) + common + struct.pack("<I", len(function)) + function


def text_trace():
    din = "# synthetic\n2 400\n0 1000\r\n1 0x1004 8\nr 2000 a\nW 3000 200\rc 0 0\n"
    lackey = "==7== Command: ./a b\nSB 400\nI  400,3\n L 1000,8\n S 1008,10\n M 2000,512\n"
    values = "1 1000 4\n1 1100 0\n1 1200 11\n0 1300 deadbeef\n"
    for text in din, lackey, values:
        yield b"\0" + text.encode("utf-8-sig")
        yield b"\xff" + text.encode()


def psnap_text():
    text = """cacheblame psnap 2 # synthetic
        command "./a \\x62" object a global from 0x1000 size 4,096 name "s.a" in "f" at "a.c:3"
        object b uncounted from a+4096 size 64
        loop L1 history (P1^3 P2)^2 exit path P1 = I1 I4 path P2 = I1 L2 I2
        read I1 size 8 from a+8 at "a.c:5" strides (A^3 B)^2 -8 where A = 8, B = 0x40
        loop L2 history {P1^9 exit^2} path P1 = I2
        modify I2 size 4 from 8192 strides 4^2 then walk align 4 range a to b+60 weight 2
            step -8 to 16 weight 3, follow I1 by 4, jump
            reuse 0 to 15 weight 4, reuse 40, fresh weight 2 ; and prose
        main = L1 I1
        block write I1 size 1 from a strides none main = I1 I1
        block B2 loop L1 history P1^2999 exit path P1 = I1 main = L1 I1
        read I1 size 16 from a strides 1,024 -8 then walk align 8 range a to 0x90000 jump step 8
            reuse 3 to 9, reuse 500 to 900, fresh
        block B3 after B2 main = I1 I1 I1
        read I1 size 128 from a strides none then walk align 1 range a to b jump reuse 20 to 99
    """
    return [b"\0" + text.encode(), b"\2" + text.encode()]


def events():
    """A short run with most kinds of event. events.c says what the bytes mean."""
    zero, module, code, heap, stack = (bytes([place, 0]) for place in range(5))
    page, megabyte = b"\x40\xff", b"\xc0\xff"
    in_main = [b"\x0a" + struct.pack("<H", offset) for offset in range(0x140, 0x190)]
    steps = [
        b"\0\0\1\1\0\0",
        b"\x13\0\1\1\1",
        b"\x14\1\1\1" + code + page + b"\xc0\1" + zero + b"\6",
        b"\x14\0\1\1" + stack + megabyte + zero + zero + b"\5",
        b"\x10\1",
        b"\x19\1" + in_main[0] + zero + zero,
        b"\1\1\2" + in_main[0x30] + code,
        b"\2\1" + heap + megabyte,
        b"\4\0" + heap + b"\5\1" + heap + page,
        b"\x0b\1\xc3\x10" + page + zero + b"\x0b\2\xc3\x10" + page + code,
        b"\x0d\3" + heap + page + zero + code + b"\1\3",
        *(b"\x0f\1" + at + b"\xc4\x10\xc4\x0f\xc4\x10" + zero for at in in_main),
        *(b"\x1c\x1f\x2b" + start + b"\x40\x10"
          for start in (heap, b"\xc1\4", b"\xc3\x10", b"\xc4\x0f", module)),
        b"\x11\0\2\2\1\1\x21\x23\2\0\0\2\2\0\0\x1c\x1f\x33" + heap + page,
        b"\3\0" + heap,
        b"\x12\0\2\2\0\0\x22\1",
    ]
    return [bytes([flags]) + b"".join(steps) for flags in (0, 3, 0x84, 0x85, 0x18, 0xe4)]


def transcript():
    """A synthetic piece with a record of every kind in docs/internals/trace-names.md."""
    records = [
        (0, b"/a\0struct particle\0char[1]\0"),
        (1, [1, 0, 16, 8, 1, 0, 64, 64, 0, 1]),
        (2, [4, 16, 0, 2, 8, 0, 4, 8, 0, 5]),
        (3, [0, 1, 2, 1, 1, 5, 2, 1, 0, 1, 0, 0, 1, 0]),
        (4, [2, 1, 1, 1, 3, 1, 64, 1, 0, 1, 1, 0, 4, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0]),
        (5, [0, 1, 2, 1, 0, 3]),
        (8, b"\1\x10\6.bss\0x\0\x10\3c\0m\0\x10\1\x10\4\0"),
        (9, b"\1\1\0\x08t\0"),
        (10, [1, 9]),
        (16, [0, 1, 0, 1, 1]),
        (17, [1, 0, 0, 3, 1, 3, 5]),
        (18, [1, 0, 0, 3, 4, 1]),
        (19, [1, 1, 5, 1]),
        (20, [1, 0, 0, 1, 0, 1, 4]),
        (21, [1, 0, 0, 1]),
        (22, [1, 4, 2, 1]),
        (23, [1, 0, 2, 1]),
        (24, [1, 0, 2, 2]),
        (25, [1, 0, 2, 1, 7, 8, 0]),
        (26, [0, 0, 5, 1, 1, 0, 1, 7, 1]),
        (27, [0, 0, 2, 2]),
        (28, [0, 0, 2, 1, 1, 3, 4]),
    ]
    return [b"".join(bytes([kind, len(contents), *contents]) for kind, contents in records)]


def trace():
    """Each fixture whole, its accesses alone, and with events. trace.c says what the bytes mean."""
    def pieces(counts, streams):
        return [*(bytes([number]) + stream for number, stream in streams.items()),
                b"\xff" + trace_file.uleb(*counts)]

    separator = b"\xfe\xed\xfa"
    start = pieces((0, 1, 0), {trace_file.MISSES: b"\1", trace_file.SITES: b"\1\7"})
    for path in sorted(TESTS.glob("formats/*/*.trace")):
        (_, _, head), *blocks, _ = trace_file.blocks(path.read_bytes())
        codec = head[trace_file.FACTS].split(b"\0")[1]
        accesses, events = [codec, *start], [codec]
        for _, counts, streams in blocks:
            streams.pop(trace_file.NAMES, None)
            codecs = {number: streams[number] for number in streams if number >= trace_file.CODEC}
            accesses += pieces((counts[0], 0, 0), codecs)
            events += pieces(counts, streams)
        yield from (path.read_bytes(), separator.join(accesses), separator.join(events))


def all_seeds(folder):
    old, new = sections(folder, "-gdwarf-4"), sections(folder, "-gdwarf-5")
    arm64 = struct.pack("5I", 0xf9400000, 0xb5ffffe0, 0xf1000421, 0x54ffffa1, 0xd65f03c0)
    return {
        "perf_data": perf_data(),
        "spe": [bytes([flags]) + SPE for flags in range(4)],
        "cache_spec": strings_in("sim/test_geometry.c", r"\d:\w"),
        "machine": [path.read_bytes() for path in TESTS.parent.glob("machine/presets/*.json")],
        "arguments": [b"\0" + line for line in strings_in("unit/test_secrets.c", " ")] + [
            b"\x0150,000", b"\x011m30s", b"\x015 %", b"\2L1=16K/32 K:4/8:64", b"\3run.%r.%%.db"],
        "event_name": [b"latency=128", b"r20d1:pp", b"cpu/config=0xd1,period=9/u", b"L2_misses"],
        "source": source(),
        "transcript": transcript(),
        "events": events(),
        "text_trace": text_trace(),
        "psnap_text": psnap_text(),
        "trace": trace(),
        "dwarf": [b"\0" + old[".debug_line"], b"\4" + new[".debug_line"],
                  b"\1" + words(16, 32, 2**64 - 1, 64, 1, 2), b"\5\4\1\2\7" + words(16) + b"\4",
                  b"\2" + old[".debug_loc"][:200], b"\6\4\1\2\2\x91\x70", b"\3\x50\x93\4\x77\x08"],
        "eh_frame": [words(0x1024) + new[".eh_frame"], overflowing_frame()],
        "loops": [b"\1" + arm64] + [b"\0" + new[name] for name in new if name.startswith(".text.")],
    }


def main(folder):
    for target, seeds in all_seeds(folder).items():
        (folder / target).mkdir()
        for number, seed in enumerate(seeds):
            (folder / target / f"seed-{number}").write_bytes(seed)
        if target in WORDS:
            quoted = [word.replace('"', '\\"') for word in WORDS[target].split()]
            (folder / f"{target}.dict").write_text("".join(f'"{word}"\n' for word in quoted))


if __name__ == "__main__":
    main(pathlib.Path(sys.argv[1]))
