//! Changes of a program that leave its names as they were.

use profseal::harness::propeller::counts_of;

use crate::support::Scratch;
use crate::{MAP, sources};

const HEAD: &str = "static volatile int s;\n#define SEPARATE __attribute__((noinline))\n";

/// Builds `app`, and writes its profile to `cc.txt`.
fn profile(scratch: &Scratch, arguments: &str) -> crate::Truth {
    scratch.clang(&format!("{MAP} {arguments} -o app"));
    scratch.callgrind("", "app");
    scratch.generate("app", "app.out")
}

#[test]
fn a_function_that_moved_to_another_file_loses_its_m_line() {
    let Some(scratch) = sources(&["valgrind"]) else { return };
    let build = "-gline-tables-only -gdwarf-4 program.c";
    profile(&scratch, &format!("{build} library.c"));
    scratch.write("cc.txt", scratch.text("cc.txt").replace("f library\n", "m ./library.c\nf library\n"));
    scratch.expect(0, "check cc.txt --binary app");
    scratch.write("moved.c", scratch.read("library.c")).clang(&format!("{MAP} {build} moved.c -o next"));
    assert!(scratch.expect(1, "check cc.txt --binary next").contains("`library` is not among"));
    scratch.expect(0, "propeller match cc.txt --binary next --cc-profile cc.txt");
    assert!(scratch.text("cc.txt").contains("f library\n") && !scratch.text("cc.txt").contains("\nm "));
}

#[test]
fn functions_that_are_no_longer_folded_each_keep_the_profile() {
    let Some(scratch) = sources(&["valgrind"]) else { return };
    let body = "(int n) { while (n--) if (n & 3) s++;";
    let main = "int main(int n, char **v) { one(n + 50); two(n + 50); }";
    scratch
        .write("a.c", format!("{HEAD}SEPARATE void one{body} }}\nSEPARATE void two{body} MORE }}\n{main}\n"));
    profile(&scratch, "-Wl,--icf=all -DMORE= a.c");
    assert!(scratch.text("cc.txt").contains("f one two\n"));
    scratch.clang(&format!("{MAP} -Wl,--icf=all -DMORE=s=7; a.c -o next"));
    scratch.expect(1, "check cc.txt --binary next");
    scratch.expect(0, "propeller match cc.txt --binary next --cc-profile cc.txt");
    assert!(scratch.text("cc.txt").contains("f one\n") && scratch.text("cc.txt").contains("f two\n"));
}

#[test]
fn too_poor_a_match_writes_nothing() {
    let Some(scratch) = sources(&["valgrind"]) else { return };
    profile(&scratch, "program.c library.c");
    scratch.write("other.c", "int main() {}\n").clang(&format!("{MAP} other.c -o other"));
    let (old, refresh) = (scratch.text("cc.txt"), "propeller match cc.txt --cc-profile cc.txt --binary");
    assert!(scratch.expect(1, &format!("{refresh} other --min-match 50")).contains("below the 50% required"));
    assert_eq!(scratch.text("cc.txt"), old);
    scratch.expect(0, &format!("{refresh} app --min-match 100"));
}

#[test]
fn a_profile_fits_its_own_binary_despite_namesakes_and_missing_hashes() {
    let Some(scratch) = sources(&["valgrind"]) else { return };
    scratch.write(
        "a.c",
        format!("{HEAD}SEPARATE static void twin(int n) {{ s = n; }}\nvoid a(int n) {{ twin(n); }}\n"),
    );
    let twin = "SEPARATE static void twin(int n) { while (n--) if (n & 3) s++; }";
    scratch.write(
        "b.c",
        format!("{HEAD}{twin}\nint library(int); int main(int n, char **v) {{ twin(library(n) + 50); }}\n"),
    );
    scratch.clang("-fbasic-block-address-map -c library.c");
    profile(&scratch, "a.c b.c library.o");
    assert!(scratch.expect(0, "check cc.txt --binary app").contains("warning[no-address-map]"));
    for old in ["", "--old-binary app"] {
        scratch.expect(0, &format!("propeller match cc.txt --binary app {old} --cc-profile same.txt"));
        assert_eq!(scratch.text("same.txt"), scratch.text("cc.txt"));
    }
}

#[test]
fn callgrind_output_of_a_slightly_older_build_is_refused() {
    let Some(scratch) = sources(&["valgrind"]) else { return };
    let main = "int main(int n, char **v) { for (int i = 0; i < 9999; i++) s += i; tail(n + 9); }";
    let tail = "SEPARATE void tail(int n) { MORE while (n--) if (n & 3) s++; }";
    scratch.write("a.c", format!("{HEAD}void tail(int);\n{main}\n{tail}\n"));
    profile(&scratch, "-DMORE= a.c");
    scratch.clang(&format!("{MAP} -DMORE=s=n;s=n;s=n; a.c -o app"));
    assert!(
        scratch
            .expect(2, "propeller generate --binary app --profile app.out --cc-profile cc.txt")
            .contains("in `tail`")
    );
}

#[test]
fn caught_exceptions_keep_their_counts_without_successors_in_the_map() {
    let Some(scratch) = sources(&["valgrind"]) else { return };
    let thrower = "SEPARATE void risky(int n) { if (n % 4 == 0) throw n; }";
    let main =
        "int main() { for (int n = 0; n < 100; n++) try { risky(n); s = 1; } catch (int) { s = 2; } MORE }";
    scratch.write("a.cpp", format!("{HEAD}{thrower}\n{main}\n"));
    let build = "-fno-unroll-loops --driver-mode=g++ a.cpp";
    let truth = profile(&scratch, &format!("-DMORE=s=3; {build}"));
    std::fs::rename(scratch.path("app"), scratch.path("next")).unwrap();
    profile(&scratch, &format!("-DMORE= {build}"));
    assert!(
        scratch.expect(0, "propeller match cc.txt --binary next --cc-profile cc.txt").contains("1 changed")
    );
    assert_eq!(counts_of(&scratch.profile("cc.txt")), truth);
}
