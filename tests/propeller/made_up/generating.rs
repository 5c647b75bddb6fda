//! What `generate` uses of a recording, what it drops and what it refuses.

use profseal::harness::propeller::{Block, Features, Function, Program, counts_of};
use profseal::propeller::recording::{Addresses, Object};
use profseal::propeller::{Binary, Dropped, Generated, Generator, Recording};
use profseal::{Code, Result};

use super::small_program;

/// Where the blocks of [`small_program`] start. `main` has a conditional jump at 0x4a and a call at 0x55.
const MAIN: [u64; 3] = [0x40, 0x50, 0x5a];
const CALLEE: [u64; 3] = [0x70, 0x80, 0x86];

fn generate(objects: &[Object]) -> Result<Generated> {
    let file = small_program().to_elf(Features::ALL);
    let binary = Binary::open(&file)?;
    let starts = binary.functions().iter().flat_map(|it| &it.record.blocks).map(|block| block.address);
    assert_eq!(Vec::from_iter(starts), [MAIN, CALLEE].concat());
    let mut generator = Generator::new(&binary)?;
    for _ in 0..2 {
        generator.add(&Recording { objects: objects.into(), lost_samples: 3 }, b"out/app")?;
    }
    generator.finish()
}

fn ours(runs: &[(u64, u64, u64)], branches: &[(u64, u64, u64)]) -> Object {
    let (path, addresses) = (b"/bin/app (deleted)"[..].into(), Addresses::Linked);
    Object { path, addresses, runs: runs.into(), branches: branches.into(), ..Object::default() }
}

#[test]
fn what_is_dropped_is_counted_by_cause() {
    let runs = [(MAIN[0], 0x4a, 100), (0x10, 0x20, 4), (MAIN[2], CALLEE[0], 6)];
    let library = Object { path: b"/lib/libapp"[..].into(), ..ours(&[(MAIN[0], 0x4a, 1)], &[]) };
    let nowhere = Object { runs: vec![(MAIN[0], 0x4a, 2)], ..Object::default() };
    let generated = generate(&[Object { broken_runs: 5, ..ours(&runs, &[]) }, library, nowhere]).unwrap();
    let dropped = Dropped {
        other_files: 2,
        unknown_memory: 4,
        lost_samples: 6,
        unmapped_code: 8,
        interrupted: 10,
        impossible: 12,
    };
    assert_eq!((generated.used, generated.dropped, generated.warnings), (200, dropped, Vec::new()));
    assert_eq!(
        Dropped { interrupted: 1, ..Dropped::default() }.to_string() + &dropped.to_string()[..27],
        "  dropped 1 interrupted\n  dropped 2 in other files\n"
    );
}

#[test]
fn a_tenth_of_the_sampled_branches_may_be_impossible() {
    let (backward, past_a_return, half_outside) = ((0x4a, MAIN[0]), (CALLEE[1], CALLEE[2]), (0x10, MAIN[0]));
    for (count, error) in [(10, None), (11, Some(Code::WrongBinary))] {
        let (run, jump) = ((MAIN[0], 0x4a, 60), (0x4a, MAIN[2], 30));
        let mut objects = [backward, past_a_return, half_outside]
            .map(|it| ours(&[run, (it.0, it.1, count)], &[jump]))
            .to_vec();
        objects.push(ours(&[run], &[jump, (0x4a, MAIN[2] + 1, count)]));
        for object in objects {
            assert_eq!(
                generate(std::slice::from_ref(&object)).err().map(|it| it.code()),
                error,
                "{object:?}"
            );
        }
    }
    let error = generate(&[ours(&[(MAIN[0], 0x4a, 1), (0x4a, MAIN[0], 3)], &[])]).err().unwrap();
    assert!(error.message().starts_with("75% "), "{error}");
}

#[test]
fn exact_counts_allow_no_impossible_jump_but_any_return_or_jump_within_a_block() {
    let is_refused =
        |branch| generate(&[Object { executions: vec![(MAIN[0], 1000)], ..ours(&[], &[branch]) }]).is_err();
    assert!(is_refused((0x4a, MAIN[2] + 1, 1)));
    for branch in [(0x4a, MAIN[2] + 1, 0), (0x4a, 0x45, 999), (0x85, MAIN[1] + 1, 999), (0x69, 0x45, 999)] {
        assert!(!is_refused(branch), "{branch:x?}");
    }
}

#[test]
fn a_block_ran_if_a_sample_starts_inside_it_and_calls_order_the_functions() {
    let runs = [(MAIN[0] + 5, 0x55, 7), (CALLEE[0], 0x85, 20)];
    let generated = generate(&[ours(&runs, &[(0x55, CALLEE[0], 20)])]).unwrap();
    let counts = counts_of(&generated.profile);
    assert_eq!([0, 1].map(|block| counts[&("main".into(), block, None)]), [7, 14]);
    assert_eq!(generated.order.to_bytes(), "main\ngröße\nmain.cold\ngröße.cold\n".as_bytes());
    assert!(generate(&[ours(&runs, &[])]).unwrap().order.to_bytes().starts_with("größe\nmain\n".as_bytes()));
}

#[test]
fn a_recording_without_the_binary_names_the_busiest_files() {
    let other =
        |(path, count): (&str, u64)| Object { path: path.as_bytes().into(), ..ours(&[(1, 2, count)], &[]) };
    let error = generate(&[("a", 1), ("b", 4), ("", 9), ("c", 2), ("d", 3)].map(other)).err().unwrap();
    assert_eq!(error.message(), "nothing was recorded in `app`; the busiest files are `b`, `d`, `c`");
    assert_eq!(generate(&[ours(&[(1, 2, 1)], &[])]).err().unwrap().code(), Code::NoSamples);
}

#[test]
fn a_loop_at_an_empty_entry_block_is_no_call() {
    let block = |body: &[u8], successors: &[(usize, u32)]| Block {
        body: body.into(),
        callee: None,
        successors: successors.into(),
    };
    let blocks = vec![block(&[], &[(1, 1)]), block(&[1], &[(1, 20), (2, 1)]), block(&[2], &[])];
    let program = Program { functions: vec![Function { name: "main".into(), blocks }] };
    let (file, run) = (program.to_elf(Features::ALL), program.run(1, 300));
    let binary = Binary::open(&file).unwrap();
    assert_eq!(binary.functions()[0].record.blocks[0].size, 0);
    for recording in [run.to_callgrind(), run.to_perf_script(8)] {
        let mut generator = Generator::new(&binary).unwrap();
        generator.add(&Recording::read(recording.as_bytes()).unwrap(), b"app").unwrap();
        assert_eq!(counts_of(&generator.finish().unwrap().profile), run.truth);
    }
}
