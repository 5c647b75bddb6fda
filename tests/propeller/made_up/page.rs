//! What the page about a cluster profile shows.

use profseal::harness::propeller::Features;
use profseal::inspect::{Options, page};
use profseal::propeller::Compiler;

use super::{function, small_program, with_hashes};

/// The words of each row of the table of functions.
fn rows(page: &str) -> Vec<String> {
    let table = page.split_once("id=\"functions\"").unwrap().1.split_once("</table>").unwrap().0;
    let words = |row: &str| {
        let texts = row.split('<').map(|part| part.rsplit('>').next().unwrap());
        texts.flat_map(str::split_whitespace).collect::<Vec<_>>().join(" ")
    };
    table.split("<tr>").skip(2).map(words).collect()
}

fn drawn(page: &str) -> impl Iterator<Item = &str> {
    let starts = ["<div><svg", "<polyline", "<g ", "<text"];
    page.lines().filter(move |line| starts.iter().any(|start| line.starts_with(start)))
}

#[test]
fn functions_stand_by_weight_with_what_a_match_makes_of_them() {
    let old = small_program();
    let lines = "f gone\nc 0\ng 0:20\nf größe\nc 0 1\ng 0:90,1:90,2:0 1:90 2:0\n\
                 f main\nc 0 1 2\ng 0:105,1:90,2:15 1:90,2:90 2:105\n";
    let stale = with_hashes(&old, lines).to_bytes(Compiler::Clang22);
    let plain = page("cc.txt", &stale, &Options::default()).unwrap();
    assert_eq!(rows(&plain), ["60.00% 300 main", "36.00% 180 größe", "4.00% 20 gone"]);

    let mut new = old.clone();
    new.functions[1] = function(
        "größe.llvm.1",
        &[("Dd", &[(1, 1), (3, 0)]), ("~~~~~~", &[(2, 1)]), ("5", &[]), ("ee", &[])],
    );
    let (file, mut options) = (new.to_elf(Features::ALL), Options::default());
    options.binary = Some(&file);
    let matched = page("cc.txt", &stale, &options).unwrap();
    assert_eq!(
        rows(&matched),
        [
            "60.00% 300 100.00% 0.00% 0.00% unchanged main",
            "36.00% 180 100.00% 50.00% 0.00% changed größe.llvm.1 was größe",
            "4.00% 20 0.00% 0.00% 100.00% gone gone"
        ]
    );
    assert!(matched.contains("96.00%") && matched.contains("18.00%"));
    insta::assert_snapshot!("drawings", drawn(&matched).collect::<Vec<_>>().join("\n"));
}

#[test]
fn only_the_hottest_functions_blocks_and_edges_are_shown() {
    let words = |blocks: u32| {
        let word = |id: u32| format!(" {id}:{},{}:1,{}:2,{}:3", 1000 - id, id + 1, id + 2, id + 3);
        (0..blocks).map(word).collect::<String>()
    };
    let small: String = (0..100).map(|number| format!("f f{number}\nc 0\ng{}\n", words(2))).collect();
    let page =
        page("cc.txt", &format!("v1\n{small}f large\nc 0\ng{}\n", words(41)), &Options::default()).unwrap();
    let count = |start: &str| drawn(&page).filter(|line| line.starts_with(start)).count();
    assert_eq!(
        [rows(&page).len(), count("<div>"), count("<g "), count("<polyline")],
        [100, 6, 40 + 5 * 2, 100 + 5]
    );
    assert!(page.contains("the hottest 40 of 41 blocks") && !page.contains(">#40<"));
}
