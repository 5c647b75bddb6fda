//! Plans and profiles as people save them.

use profseal::plan::{Policy, tidy};

use crate::{kernel, profile, scratch};

fn utf16(text: &str) -> Vec<u8> {
    text.encode_utf16().flat_map(u16::to_le_bytes).collect()
}

#[test]
fn an_untidy_plan_runs_alike_and_an_untidy_profile_says_what_happened_to_it() {
    type Change = fn(&str) -> Vec<u8>;
    // What is said of a plan, and of a profile.
    let changes: [(Change, Option<&str>, &str); 10] = [
        (|text| format!("\u{feff}{text}").into(), None, "byte-order mark"),
        (|text| text.replace('\n', "\r\n").into(), None, "carriage returns"),
        (|text| text.replace('\n', "\r").into(), None, "carriage returns"),
        (|text| text.replace(' ', "\t").into(), None, "tabs"),
        (|text| text.replace('\n', " \n").into(), None, "trailing blank"),
        (|text| format!("\n{}", text.replace('\n', "\n\n")).into(), None, "blank line"),
        (|text| text.trim_end().into(), None, "its newline"),
        (|text| utf16(&format!("\u{feff}{text}")), Some("UTF-16"), "UTF-16"),
        (|text| text.replace("scan", "búsqueda").into(), Some("found U+00FA"), "the seal is not"),
        (|text| format!("{text}# 素数\n").into(), None, "does not end with a `seal` line"),
    ];
    let (scratch, (plan, call)) = (scratch(), kernel("sieve"));
    let (sealed, clean) =
        (profile(&plan, &call, Policy::V1_4), scratch.expect(0, "plan run sieve.plan fill:100:0"));
    for (change, of_plan, of_profile) in changes {
        scratch.write("größe/素.plan", change(&scratch.text("sieve.plan")));
        scratch.write("größe/素.profile", change(&sealed.to_string()));
        let said = scratch.expect(of_plan.map_or(0, |_| 2), "plan run größe/素.plan fill:100:0");
        assert!(of_plan.map_or(said == clean, |cause| said.contains(cause)), "{said}");
        let said = scratch.expect(of_plan.map_or(0, |_| 1), "check größe/素.plan");
        assert!(said.contains(of_plan.unwrap_or("ok (plan")), "{said}");
        for command in ["plan verify", "check"] {
            let said = scratch.expect(1, &format!("{command} größe/素.profile"));
            assert!(said.contains(of_profile), "{command}: {said}");
        }
    }
}

#[test]
fn tidying_keeps_comments_paragraphs_and_literals() {
    let untidy =
        "\n# About f.\r\nfn f(m:[ u8 ],x :i64)->i64{ # opens\r\n\r\n\r\n  s: x=and x,0xFF; set m,0,x # stores
        # Leaves.
        br true,e( x ), # one
          e(007)       # two
        e(x:i64):x=call g();ret x}fn g()->i64{s:ret -1;}\n\n# The end.\n\n";
    let expected = "\
# About f.
fn f(m: [u8], x: i64) -> i64 {  # opens

s:
    x = and x, 0xFF
    set m, 0, x  # stores
    # Leaves.
    br true, e(x), e(007)  # one  # two
e(x: i64):
    x = call g()
    ret x
}

fn g() -> i64 {
s:
    ret -1
}

# The end.
";
    assert_eq!(String::from_utf8(tidy(untidy).unwrap()).unwrap(), expected);
    let scratch = scratch();
    assert!(scratch.write("a.plan", untidy).expect(0, "plan fmt a.plan").contains("--write tidies"));
    assert_eq!(scratch.expect(0, "plan fmt --write a.plan"), "");
    assert_eq!(scratch.text("a.plan"), expected);
    scratch.write("a.plan", "fn f()->i64{s:ret x}").expect(2, "plan fmt --write a.plan");
    assert_eq!(scratch.text("a.plan"), "fn f()->i64{s:ret x}");
    scratch.expect(2, "plan fmt --write -");
}
