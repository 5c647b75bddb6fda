//! What the matcher does in cases that have one right answer.

use profseal::Code;
use profseal::harness::propeller::{Features, Program, counts_of};
use profseal::propeller::matcher::{Outcome, Weights};
use profseal::propeller::{Binary, Compiler, Matched, Matcher, Profile, SymbolOrder};

use super::{function, profile, small_program, with_hashes};

fn matched(stale: &Profile, new: &Program, order: Option<&str>) -> Matched {
    let (file, order) = (new.to_elf(Features::ALL), order.map(|text| SymbolOrder::read(text).unwrap()));
    let binary = Binary::open(&file).unwrap();
    let mut matcher = Matcher::new(&binary);
    matcher.old_order = order.as_ref();
    matcher.run(stale).unwrap()
}

fn without_hashes(mut profile: Profile) -> String {
    profile.functions.iter_mut().for_each(|lines| lines.hashes.clear());
    String::from_utf8(profile.to_bytes(Compiler::Later)).unwrap()
}

const MAIN: &str = "f main\nc 0 1 2\ng 0:100,1:90,2:10 1:90,2:90 2:100\n";

#[test]
fn a_new_loop_without_an_exit_is_cold_and_an_old_one_stays_hot() {
    let main = |blocks| Program { functions: vec![function("main", blocks)] };
    let old = main(&[("a1", &[(1, 1)]), ("B22", &[])]);
    let new = main(&[("a1", &[(1, 1), (3, 1)]), ("zzzzzzz", &[(2, 1)]), ("Z0Z0Z", &[(1, 1)]), ("B22", &[])]);
    let stale = with_hashes(&old, "f main\nc 0 1\ng 0:100,1:100 1:100\n");
    assert_eq!(
        without_hashes(matched(&stale, &new, None).profile),
        "v1\nf main\nc 0 3\ng 0:100,1:0,3:100 1:0,2:0 2:0,1:0 3:100\n"
    );

    let stale = with_hashes(&new, "f main\nc 0 1 2\ng 0:1,1:1,3:0 1:500,2:500 2:500,1:500 3:0\n");
    let mut next = new.clone();
    next.functions[0].blocks[3].body.push(0);
    assert_eq!(counts_of(&matched(&stale, &next, None).profile)[&("main".into(), 2, None)], 500);
}

#[test]
fn the_account_names_what_was_lost() {
    let old = small_program();
    let stale =
        with_hashes(&old, &format!("{MAIN}f größe\nc 0 1\ng 0:90,1:90,2:0 1:90 2:0\nf gone\nc 0\ng 0:30\n"));
    let mut new = old.clone();
    new.functions[1].name += ".llvm.1";
    let report = matched(&stale, &new, None).report;
    assert_eq!(report.weights(), Weights { matched: 470, inferred: 0, lost: 30 });
    assert_eq!(
        report.to_string(),
        "weight: 94.0% matched, 0.0% inferred, 6.0% lost\n\
         3 functions: 2 unchanged, 0 changed, 0 new, 1 gone; 1 renamed\n\n \
         matched  inferred    lost  functions that lost most, in shares of the whole profile\n   \
         0.00%     0.00%   6.00%  gone (gone)\n"
    );
}

#[test]
fn only_unchanged_functions_keep_clones_and_stay_the_targets_of_prefetches() {
    let old = small_program();
    let (main, callee) = ("u 7\nf main\np 0 1\nc 0 1.1\nc 2\nt 2,0\n", "f größe\np 0 1\nc 0 1.1\nt 1,0\n");
    let hints = ["i 0,0 main,2,0\n", "i 0,0 größe,1,0\n"];
    let stale = with_hashes(&old, &[main, hints[0], hints[1], callee].concat());
    assert_eq!(matched(&stale, &old, None).profile, stale);
    let mut new = old.clone();
    new.functions[1].blocks[0].body.push(0);
    let text = without_hashes(matched(&stale, &new, None).profile);
    let (kept, changed) = text.split_once("f größe\n").unwrap();
    assert_eq!(kept, ["v1\n", main, hints[0]].concat());
    assert!(changed.starts_with("c 0 1") && !changed.contains(['p', '.', 't']), "{changed}");
}

#[test]
fn new_callees_join_three_calls_deep_and_follow_their_callers() {
    let mut old = small_program();
    old.functions[0].blocks[1].callee = None;
    let stale = with_hashes(&old, &format!("{MAIN}f größe\nc 0\nc 1\n"));
    let mut new = old.clone();
    new.functions[0].blocks[1].callee = Some(2);
    for depth in 1..=4 {
        let mut callee = function(&format!("deep{depth}"), &[("~~~~~~", &[])]);
        callee.blocks[0].callee = (depth < 4).then_some(depth + 2);
        new.functions.push(callee);
    }
    let Matched { profile, order, .. } =
        matched(&stale, &new, Some("größe.__part.1\ndeep4\nmain\ngone\ngröße\ngröße.cold\n"));
    assert_eq!(counts_of(&profile)[&("deep3".into(), 0, None)], 90);
    assert_eq!(profile.functions.len(), 5);
    assert_eq!(
        order.to_bytes(),
        "größe.__part.1\ndeep4\nmain\ndeep1\ndeep2\ndeep3\ngröße\ngröße.cold\n".as_bytes()
    );
}

#[test]
fn counts_without_clusters_are_laid_out() {
    let program = small_program();
    let stale = with_hashes(&program, "f main\ng 0:9,1:0,2:9 1:0,2:0 2:9\nf größe\ng 0:0\n");
    let text = without_hashes(matched(&stale, &program, None).profile);
    assert_eq!(text, "v1\nf main\nc 0 2\ng 0:9,1:0,2:9 1:0,2:0 2:9\nf größe\ng 0:0\n");
}

#[test]
fn the_largest_counts_keep_their_proportions() {
    let old = small_program();
    let (whole, half) = (u64::MAX, u64::MAX / 2);
    let stale = with_hashes(
        &old,
        &format!("f main\nc 0 1 2\ng 0:{whole},1:{half},2:{half} 1:{half},2:{half} 2:{whole}\n"),
    );
    let mut new = old.clone();
    new.functions[0].blocks[1].body.push(0);
    let counts = counts_of(&matched(&stale, &new, None).profile);
    let [entry, body] = [0, 1].map(|block| counts[&("main".into(), block, None)] as f64);
    assert!(entry > 1e14 && (body / entry - 0.5).abs() < 0.01, "{counts:?}");
}

#[test]
fn the_old_binary_must_have_half_of_the_functions_and_their_very_blocks() {
    let (program, file) = (small_program(), small_program().to_elf(Features::ALL));
    let binary = Binary::open(&file).unwrap();
    let mut matcher = Matcher::new(&binary);
    matcher.old_binary = Some(&binary);
    let error = |lines: &str| matcher.run(&with_hashes(&program, lines)).err().map(|error| error.code());
    assert_eq!(error("f main\nc 0\nf a\nc 0\n"), None);
    assert_eq!(error("f main\nc 0\nf a\nc 0\nf b\nc 0\n"), Some(Code::WrongBinary));
    assert_eq!(error("f main\nc 0 3\n"), Some(Code::WrongBinary));
}

#[test]
fn orders_carry_over_without_counts_or_hashes() {
    let features = Features { hashes: false, successors: false };
    let program = Program::generate(3, 3, 40);
    let mut edited = program.clone();
    edited.functions[1].name = "_Z2f1i".into();
    // A new first block moves every id up by one.
    let main = &mut edited.functions[0].blocks;
    main.iter_mut().flat_map(|block| &mut block.successors).for_each(|edge| edge.0 += 1);
    main.insert(
        0,
        profseal::harness::propeller::Block { body: vec![7; 9], callee: None, successors: vec![(1, 1)] },
    );
    let (old_file, new_file) = (program.to_elf(features), edited.to_elf(features));
    let (old, new) = (Binary::open(&old_file).unwrap(), Binary::open(&new_file).unwrap());
    let mut stale = profile(&program.run(1, 3000), &old);
    stale.functions.iter_mut().for_each(|function| function.counts.clear());
    // No layout would choose this order, so it can only have been carried.
    stale.functions[0].clusters[0][1..].reverse();
    let order = SymbolOrder::read("f2\ngone\nf1\nmain\nmain.cold\n").unwrap();

    let mut matcher = Matcher::new(&new);
    (matcher.old_binary, matcher.old_order) = (Some(&old), Some(&order));
    let matched = matcher.run(&stale).unwrap();
    let moved = |cluster: &[profseal::propeller::cluster::BlockId], by: u32| {
        cluster.iter().map(|id| id.base + by).filter(|&id| id > 1).collect::<Vec<_>>()
    };
    assert_eq!(
        moved(&matched.profile.functions[0].clusters[0], 0),
        moved(&stale.functions[0].clusters[0], 1)
    );
    assert_eq!(
        matched.report.functions.iter().map(|it| it.outcome).collect::<Vec<_>>(),
        [Outcome::Changed, Outcome::Unchanged, Outcome::Unchanged]
    );
    assert!(matched.order.to_bytes().starts_with(b"f2\n_Z2f1i\nmain\n"));
}

#[test]
fn lines_go_to_the_namesake_that_they_fit_and_aliases_that_part_each_keep_them() {
    let (old, mut new) = (small_program(), small_program());
    let stale = with_hashes(&old, "f größe other\nc 0 2\n");
    new.functions[0].name = "größe".into();
    new.functions.push(old.functions[1].clone());
    new.functions[2].name = "other".into();
    let Matched { profile, report, .. } = matched(&stale, &new, None);
    assert_eq!(
        Vec::from_iter(report.functions.iter().map(|it| it.outcome)),
        [Outcome::Unchanged, Outcome::New]
    );
    assert_eq!(without_hashes(profile), "v1\nf größe\nc 0 2\nf other\nc 0 2\n");
}

#[test]
fn functions_of_one_name_are_told_apart_by_their_blocks() {
    let old = small_program();
    let mut stale = with_hashes(&old, &format!("{MAIN}f größe\nc 0 1\n"));
    let mut new = old.clone();
    for (index, suffix) in [(0, "1"), (1, "2")] {
        stale.functions[index].names = vec![format!("f.llvm.{suffix}").into_bytes().into()];
        new.functions[1 - index].name = format!("f.llvm.{suffix}0");
    }
    let names =
        matched(&stale, &new, None).report.functions.into_iter().map(|it| it.new_name.unwrap().into_vec());
    assert_eq!(Vec::from_iter(names), [b"f.llvm.20", b"f.llvm.10"]);
}

#[test]
fn the_counts_of_clones_go_to_their_originals() {
    let (old, mut new) = (small_program(), small_program());
    new.functions[0].blocks[1].body.push(0);
    let cloned = "f main\np 0 1\nc 0 1.1 2\ng 0:100,1:30,1.1:60,2:10 1:30,2:30 1.1:60,2:60 2:100\n";
    let [cloned, plain] = [cloned, MAIN].map(|lines| matched(&with_hashes(&old, lines), &new, None).profile);
    assert_eq!(cloned, plain);
}

#[test]
fn code_of_another_architecture_is_compared_by_the_sizes_of_its_blocks() {
    const MACHINE_OFFSET: usize = 18;
    const AARCH64: u8 = 183;
    let (old, mut new) = (small_program(), small_program());
    new.functions[0].blocks[0].body[0] = 0;
    new.functions[1].blocks[0].body.push(0);
    let mut files = [&old, &new].map(|it| it.to_elf(Features { hashes: false, successors: true }));
    files.iter_mut().for_each(|file| file[MACHINE_OFFSET] = AARCH64);
    let [old, new] = files.each_ref().map(|file| Binary::open(file).unwrap());
    let mut matcher = Matcher::new(&new);
    matcher.old_binary = Some(&old);
    let report = matcher.run(&Profile::read("v1\nf main\nc 0\nf größe\nc 0\n").unwrap()).unwrap().report;
    assert_eq!(
        Vec::from_iter(report.functions.iter().map(|it| it.outcome)),
        [Outcome::Unchanged, Outcome::Changed]
    );
}
