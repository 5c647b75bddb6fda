//! From source to an optimised program, and on to its next version.

use profseal::harness::propeller::PerfFile;
use profseal::propeller::Binary;

use crate::support::Scratch;
use crate::{MAP, SUCCESSORS, sources};

const RFC_FLAGS: &str = "-gline-tables-only -gdwarf-4 -fdebug-info-for-profiling -funique-internal-linkage-names program.c library.c";
const OPTIMISE: &str =
    "-fbasic-block-sections=list=cc.txt -Wl,--symbol-ordering-file=ld.txt,--no-warn-symbol-ordering";

/// Each function's blocks and the functions themselves stand as `cc.txt` and `ld.txt` say.
fn assert_obeyed(scratch: &Scratch, binary: &str) {
    let file = scratch.read(binary);
    let binary = Binary::open(&file).unwrap();
    let record = |name: &[u8]| {
        binary.functions().iter().find(|function| function.names.contains(&name)).map(|it| &it.record)
    };
    for lines in scratch.profile("cc.txt").functions {
        let record = record(lines.name()).unwrap();
        let hot: Vec<_> =
            record.blocks[record.parts[0].blocks.clone()].iter().map(|block| block.id.into()).collect();
        assert_eq!(lines.clusters, [hot]);
    }
    let starts: Vec<u64> = scratch
        .text("ld.txt")
        .lines()
        .filter_map(|name| Some(record(name.as_bytes())?.parts[0].address))
        .collect();
    assert!(starts.len() == 9 && starts.is_sorted(), "{starts:x?}");
}

#[test]
fn the_rfcs_three_steps_work_and_a_stale_profile_can_be_refreshed() {
    let Some(scratch) = sources(&["valgrind"]) else { return };
    scratch.clang(&format!("{RFC_FLAGS} {MAP} -o base"));
    scratch.callgrind("", "base");
    let spellings = "--write_cfg_profile --write-bb-hash --binary=./base --profile=base.out --cc_profile=cc.txt --ld_profile=ld.txt";
    scratch.expect(0, &format!("propeller generate {spellings}"));
    assert_eq!(scratch.expect(0, "check cc.txt ld.txt --binary base").matches("100.0% applies").count(), 2);
    for own_matching in ["-mllvm -basic-block-section-match-infer", ""] {
        scratch.clang(&format!("{RFC_FLAGS} {MAP} {OPTIMISE} {own_matching} -o fast"));
        assert_eq!(scratch.run("./fast"), scratch.run("./base"));
    }
    assert_obeyed(&scratch, "fast");

    // The optimised program can be profiled in its turn.
    let counts = scratch.generate("base", "base.out");
    scratch.callgrind("", "fast");
    let blocks =
        |counts: crate::Truth| counts.into_iter().filter(|(key, _)| key.2.is_none()).collect::<Vec<_>>();
    assert_eq!(blocks(scratch.generate("fast", "fast.out")), blocks(counts));

    scratch.generate("base", "base.out");
    scratch.clang(&format!("-DEDITED {RFC_FLAGS} {MAP} -o next"));
    let findings = scratch.expect(1, "check cc.txt --binary next");
    assert!(
        findings.contains("error[not-found]")
            && findings.contains("collatz")
            && findings.contains("`dispatch`"),
        "{findings}"
    );
    scratch.expect(0, "check cc.txt --binary next --min-match 10");
    let account = scratch.expect(0, "propeller match cc.txt --binary next --cc-profile cc.txt --old-ld-profile ld.txt --ld-profile ld.txt");
    assert!(account.contains("8 unchanged, 1 changed, 0 new, 0 gone; 1 renamed"), "{account}");
    scratch.expect(0, "check cc.txt ld.txt --binary next");
    scratch.clang(&format!("-DEDITED {RFC_FLAGS} {MAP} {OPTIMISE} -o fast"));
    assert_eq!(scratch.run("./fast"), scratch.run("./base"));
    assert_obeyed(&scratch, "fast");
}

#[test]
fn local_functions_of_one_name_are_told_apart_or_left_out() {
    let Some(scratch) = sources(&["valgrind"]) else { return };
    let twin = |step: &str| {
        format!(
            "volatile static int s; __attribute__((noinline)) static void twin(int n) {{ while (n--) {step}; }}\n"
        )
    };
    scratch.write("a.c", twin("s++") + "void a(int n) { twin(n); }\n");
    scratch.write(
        "b.c",
        twin("if (n & 1) s--") + "void a(int); int main(int n, char **v) { a(n + 8); twin(n + 8); }\n",
    );
    for (debug, modules) in [("-gline-tables-only -gdwarf-4", 2), ("", 0)] {
        scratch.clang(&format!("{MAP} {debug} ./a.c b.c -o app"));
        scratch.callgrind("", "app");
        let printed =
            scratch.expect(0, "propeller generate --binary app --profile app.out --cc-profile cc.txt");
        let text = scratch.text("cc.txt");
        assert_eq!(
            text.matches("m a.c\nf twin\n").count() + text.matches("m b.c\nf twin\n").count(),
            modules
        );
        assert_eq!(
            (text.matches("f twin").count(), printed.contains("warning[duplicate-function]")),
            (modules, modules == 0)
        );
        scratch.expect(0, "check cc.txt --binary app");
        scratch.expect(0, "propeller match cc.txt --binary app --cc-profile same.txt");
        assert_eq!(scratch.text("same.txt"), text);
    }
}

#[test]
fn a_kernel_is_found_wherever_it_has_moved() {
    let Some(scratch) = sources(&[]) else { return };
    let link = "-mcmodel=kernel -fno-pic -static -nostdlib -Wl,--image-base=0xffffffff81000000,--defsym=_text=library-64,--build-id=0x1234";
    scratch.clang(&format!("{MAP} {link} library.c -o vmlinux"));
    let file = scratch.read("vmlinux");
    let entry = Binary::open(&file).unwrap().functions()[0].record.blocks[0].clone();
    let (text, last) = (0xffff_ffff_a440_0000, 63 + u64::from(entry.size));
    let mut perf = PerfFile::default();
    perf.map(0, -1, [text, 1 << 20, text], "[kernel.kallsyms]_text").sample(
        1,
        7,
        &[[text + last, 0x99], [0x88, text + 64]],
    );
    scratch.write("perf.data", perf.build_id("[kernel.kallsyms]", &[0x12, 0x34]).to_file());
    assert_eq!(Vec::from_iter(scratch.generate("vmlinux", "perf.data")), [(("library".into(), 0, None), 1)]);

    scratch.write("perf.data", perf.build_id("[kernel.kallsyms]", &[0x56]).to_file());
    let refusal =
        scratch.expect(2, "propeller generate --binary vmlinux --profile perf.data --cc-profile cc.txt");
    assert!(refusal.contains("has the build id 56, but the binary has 1234"), "{refusal}");
}

#[test]
fn each_mistake_is_named_and_leaves_the_outputs_alone() {
    let Some(scratch) = sources(&["valgrind", "llvm-strip-22", "llvm-objcopy-22"]) else { return };
    scratch.clang(&format!("{MAP} {SUCCESSORS} program.c library.c -o app"));
    scratch.clang("-fbasic-block-address-map -O1 program.c library.c -o other");
    scratch.clang("-c library.c -o plain.o");
    scratch.clang(&format!("{MAP} -c library.c -o mapped.o"));
    scratch.write("local.txt", "v1\nm program.c\nf main\nc 0\nh 0:1\n");
    scratch.run("llvm-objcopy-22 --add-section .debug_info=program.c app damaged");
    scratch.clang(&format!("{MAP} --target=aarch64-linux-gnu -c library.c -o arm.o"));
    scratch.run("llvm-strip-22 --keep-section=.llvm_bb_addr_map app -o stripped");
    scratch.callgrind("", "app");
    scratch.generate("app", "app.out");
    scratch.expect(
        0,
        "propeller generate --binary app --profile app.out --cc-profile bare.txt --write-bb-hash=false",
    );
    scratch
        .write("cut", &scratch.read("app")[..2000])
        .write("cut.out", scratch.text("app.out").rsplit_once("totals").unwrap().0);
    scratch
        .write("unplaced.txt", " 0x38/0x40/P/-/-/1/ 0x24/0x30/P/-/-/1/\n")
        .write("foreign.txt", "v1\nf else\nc 0\nh 0:1\n");
    scratch.write("cut.txt", scratch.text("cc.txt").rsplit_once(' ').unwrap().0);
    scratch.write("order.txt", scratch.read("ld.txt"));
    let before = [scratch.read("cc.txt"), scratch.read("ld.txt")];
    for (arguments, message) in [
        ("generate --binary plain.o --profile app.out", "-fbasic-block-address-map"),
        ("generate --binary mapped.o --profile app.out", "never ran"),
        ("match local.txt --binary damaged", "debug information is malformed"),
        ("generate --binary stripped --profile app.out", "before stripping"),
        ("generate --binary cut --profile app.out", "error[bad-elf]: cut: "),
        ("generate --binary app.out --profile app.out", "not an ELF file"),
        ("generate --binary app --profile app", "not a recording"),
        ("generate --binary app --profile app.out cut.out", "error[truncated]: cut.out: line "),
        ("generate --binary app --profile program.c", "perf record -b"),
        ("generate --binary app --profile unplaced.txt", "--show-mmap-events"),
        ("generate --binary other --profile app.out", "--profiled-binary-name"),
        (
            "generate --binary other --profile app.out --profiled-binary-name app",
            "impossible in the binary's code",
        ),
        ("match cut.txt --binary app", "error[truncated]: cut.txt: line "),
        ("match cc.txt --binary arm.o", "-pgo-analysis-map=br-prob"),
        ("match cc.txt --binary other", "-emit-bb-hash"),
        ("match bare.txt --binary app", "--old-binary"),
        ("match cc.txt --binary app --old-binary other", "error[wrong-binary]"),
        ("match foreign.txt --binary app", "error[wrong-binary]"),
        ("match order.txt --binary app", "error[unrecognized-format]: order.txt: line 1"),
        ("match cc.txt --binary app --old-ld-profile bare.txt", "error[text-syntax]: bare.txt: line "),
    ] {
        let printed =
            scratch.expect(2, &format!("propeller {arguments} --cc-profile cc.txt --ld-profile ld.txt"));
        assert!(printed.contains(message), "{arguments}: {printed}");
    }
    scratch.expect(2, "propeller generate --binary app --profile app.out app.out --cc-profile cc.txt --ld-profile missing/ld.txt");
    scratch.expect(
        2,
        "propeller generate --binary app --profile app.out --cc-profile cc.txt --ld-profile ./cc.txt",
    );
    scratch.expect(2, "propeller generate --binary app --profile app.out --cc-profile ./app.out");
    assert_eq!([scratch.read("cc.txt"), scratch.read("ld.txt")], before);
}
