//! Emitted objects, as C programs use them.

use crate::scratch;
use crate::support::{has_tool, stdout_of};

const MAIN: &str = r#"
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include "gcd.h"
#include "odd.h"
#include "sieve.h"

int main(void) {
    uint8_t marks[100] = {0};
    int64_t xs[] = {12, 18, 35}, count = -1;
    double mean = -1;
    bool truth = false;
    uint64_t status = plan_primes(marks, 100, &count);
    printf("%" PRIu64 " %" PRId64 " %d\n", status, count, marks[91]);
    status = plan_mean_gcd(xs, 3, 4, 30, &mean);
    printf("%" PRIu64 " %.1f\n", status, mean);
    status = plan_mean_gcd(xs, 3, 3, 30, &mean) | plan_gcd(35, 14, &count);
    printf("%" PRIu64 " %.15f %" PRId64 "\n", status, mean, count);
    status = plan_int(1.5, true, xs, 3, 3, &truth) | plan_overlap(xs, 3, xs + 1, 2, &count);
    printf("%" PRIu64 " %d %" PRId64 "\n", status, truth, count);
}
"#;

/// Names that C has taken, and arrays that overlap.
const ODD: &str = "
fn int(sa_handler: f64, result: bool, a: [i64], a_len: i64) -> bool {
s: c = fgt sa_handler, 1.0; c = and c, result; n = len a; d = eq n, a_len; c = and c, d; ret c
}
fn overlap(a: [i64], b: [i64]) -> i64 { s: x = get a, 1; set b, 0, 100; y = get a, 1; x = add x, y; ret x }";

#[test]
fn c_and_cpp_programs_get_the_evaluators_answers() {
    if !cfg!(all(target_os = "linux", target_arch = "x86_64")) || !has_tool("clang-22") {
        return;
    }
    let scratch = scratch();
    scratch.write("main.c", MAIN).write("odd.plan", ODD);
    for (policy, language) in profseal::plan::Policy::ALL.iter().zip(["c", "c++"].into_iter().cycle()) {
        for name in ["sieve", "gcd", "odd"] {
            scratch
                .expect(0, &format!("plan emit {name}.plan --policy {policy} -o {name}.o --header {name}.h"));
        }
        scratch.expect(0, "plan profile gcd.plan -o guide -- [12,18,35] 3 30");
        scratch.expect(0, &format!("plan emit gcd.plan --policy {policy} --guide guide -o gcd.o"));
        let flags = "-O2 -Wall -Wextra -Werror -pie -fPIE -Wl,--fatal-warnings main.c -x none sieve.o gcd.o odd.o -o main";
        stdout_of(&mut scratch.command("clang-22", ["-x", language].into_iter().chain(flags.split(' '))));
        let printed = stdout_of(&mut scratch.command(scratch.path("main").to_str().unwrap(), [""; 0]));
        assert_eq!(String::from_utf8(printed).unwrap(), "0 25 1\n257 -1.0\n0 5.666666666666667 7\n0 1 118\n");
    }
    assert!(
        scratch
            .text("sieve.h")
            .contains("uint64_t plan_primes(uint8_t *marks, int64_t marks_len, int64_t *result)")
    );
}

#[test]
fn an_object_has_one_global_symbol_a_function_and_no_executable_stack() {
    use object::{Object, ObjectSection, ObjectSymbol};
    let scratch = scratch();
    scratch.expect(0, "plan emit gcd.plan -o gcd.o");
    let bytes = scratch.read("gcd.o");
    let object = object::File::parse(&*bytes).unwrap();
    let globals: Vec<_> =
        object.symbols().filter(|symbol| symbol.is_global()).map(|symbol| symbol.name().unwrap()).collect();
    assert_eq!(globals, ["ps_mean_gcd", "ps_gcd"]);
    assert_eq!(object.section_by_name(".note.GNU-stack").unwrap().kind(), object::SectionKind::Other);
}
