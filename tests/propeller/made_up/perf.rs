//! The corners of `perf.data`, spelled out from perf's headers, and the limits on recordings.

use std::io::{self, Read};

use profseal::harness::propeller::PerfFile;
use profseal::limits::propeller::{PERF_HEADER, RECORDING_LINE};
use profseal::propeller::Recording;
use profseal::{Code, Result};

/// One run, from 0x1010 to 0x1020.
const STACK: [[u64; 2]; 2] = [[0x1020, 0x1030], [0x1008, 0x1010]];
const PROCESS: u64 = 7 | 7 << 32;

fn bytes(words: &[u64]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

fn record(kind: u64, misc: u64, body: &[u64]) -> Vec<u8> {
    bytes(&[&[kind | misc << 32 | (8 + 8 * body.len() as u64) << 48], body].concat())
}

/// Each file's path, build id and number of runs, and then the lost samples.
fn summary(recording: Result<Recording>) -> String {
    let Recording { objects, lost_samples } = recording.unwrap();
    let files = objects
        .iter()
        .map(|it| format!("{}{}:{} ", it.path.escape_ascii(), hex::encode(&it.build_id), it.weight()));
    format!("{}{lost_samples}", files.collect::<String>())
}

/// A pipe whose records have the fields of [`PerfFile`].
fn pipe(records: &[&[u8]]) -> Result<Recording> {
    Recording::read(&[PerfFile::default().to_pipe(), records.concat()].concat()[..])
}

fn sample(time: u64) -> Vec<u8> {
    record(9, 2, &[0, PROCESS, time, 2, STACK[0][0], STACK[0][1], 0, STACK[1][0], STACK[1][1], 0])
}

fn map(name: u8, misc: u64, time: u64) -> Vec<u8> {
    record(1, misc, &[PROCESS, 0x1000, 0x100, 0, name.into(), PROCESS, time])
}

#[test]
fn each_kind_of_record_has_its_effect() {
    let (a, taken, round) = (map(b'a', 0, 1), sample(5), record(68, 0, &[]));
    let comm = |misc| record(3, misc, &[PROCESS, b'x'.into(), PROCESS, 2]);
    let map2 = |misc, protection| {
        record(
            10,
            misc,
            &[PROCESS, 0x1000, 0x100, 0, 2 | 0xff_cdab << 32, 0, 0, protection, b'b'.into(), PROCESS, 2],
        )
    };
    let build_id = |misc| record(67, misc, &[0xff_cdab << 32, 0, 0, 2 | u64::from(b'a') << 32]);
    let mut stored = Vec::with_capacity(200);
    zstd_safe::compress(&mut stored, &taken, 1).unwrap();
    let mut words = vec![stored.len() as u64];
    stored.resize(stored.len().next_multiple_of(8), 0xff);
    words.extend(stored.as_chunks().0.iter().map(|&word| u64::from_le_bytes(word)));
    for (between, expected) in [
        (comm(0), "a:1 0"),
        (comm(1 << 13), ":1 0"),
        (map(b'b', 0, 2), "b:1 0"),
        (map(b'b', 0, 6), "a:1 0"),
        (map(b'b', 1 << 13, 2), "a:1 0"),
        (map2(0, 3), "a:1 0"),
        (map2(0, 4), "b:1 0"),
        (map2(1 << 14, 5), "babcd:1 0"),
        (build_id(1 << 15), "aabcd:1 0"),
        (build_id(0), "aabcdff:1 0"),
        (record(2, 0, &[9, 4]).repeat(2), "a:1 8"),
        ([record(66, 0, &[taken.len() as u64]), taken.clone()].concat(), "a:1 0"),
        ([record(71, 0, &[taken.len() as u64]), taken.clone()].concat(), "a:1 0"),
        (record(83, 0, &words), "a:2 0"),
        // A record may come one round late, but not two.
        ([sample(4), round.clone(), map(b'b', 0, 2)].concat(), "b:2 0"),
        ([sample(4), round.repeat(2), map(b'b', 0, 2)].concat(), "a:1 b:1 0"),
    ] {
        assert_eq!(summary(pipe(&[&a, &between, &taken])), expected, "{between:x?}");
    }
    assert_eq!(pipe(&[&a, &taken, &record(71, 0, &[1])]).unwrap_err().code(), Code::Truncated);
}

#[test]
fn the_id_of_a_record_says_which_event_it_is_of() {
    const IP_TID_TIME_AND_CPU: u64 = 0x87;
    let (id, identifier, stack) = (1 << 6, 1 << 16, 1 << 11);
    let event = |fields: u64, id| {
        record(64, 0, &[80 << 32, 0, 1, IP_TID_TIME_AND_CPU | fields, 0, 1 << 18, 0, 0, 0, 8, id])
    };
    let entries = [2, STACK[0][0], STACK[0][1], 0, STACK[1][0], STACK[1][1], 0];
    for field in [id, identifier] {
        let head = |id| if field == identifier { [id, 0, PROCESS, 5, 0] } else { [0, PROCESS, 5, id, 0] };
        let map = |name: u8, time| {
            let tail = if field == identifier { [0, 22] } else { [22, 0] };
            record(1, 0, &[PROCESS, 0x1000, 0x100, 0, name.into(), PROCESS, time, tail[0], tail[1]])
        };
        let file = [
            [&b"PERFILE2"[..], &bytes(&[16])].concat(),
            event(field, 11),
            event(field | stack, 22),
            record(9, 2, &head(11)),
            record(9, 2, &[&head(22)[..], &entries].concat()),
            map(b'a', 4),
            map(b'b', 6),
        ];
        assert_eq!(summary(Recording::read(&file.concat()[..])), "a:1 0");
    }
}

#[test]
fn script_text_follows_forks_execs_and_losses() {
    let map = |process, path| {
        format!("PERF_RECORD_MMAP2 {process}/{process}: [0x1000(0x100) @ 0 <abcd>]: r-xp {path}\n")
    };
    let (a, b, taken) = (map(7, "a"), map(9, "b"), "8 0x1020/0x1030/P 0x1008/0x1010/P\n");
    for (between, expected) in [
        ("", "babcd:1 0"),
        ("PERF_RECORD_FORK(8:8):(7:7)\nPERF_RECORD_COMM: x:8/8\n", "aabcd:1 0"),
        ("PERF_RECORD_FORK(8:8):(7:7)\nPERF_RECORD_COMM exec: x2:8/8\n", "babcd:1 0"),
        ("PERF_RECORD_LOST lost 4\nPERF_RECORD_LOST lost 5\nPERF_RECORD_EXIT(8:8):(7:7)\n", "babcd:1 9"),
        ("PERF_RECORD_MMAP2 8/8: [0x1000(0x100) @ 0 <abcd>]: rw-p c\n", "babcd:1 0"),
    ] {
        assert_eq!(
            summary(Recording::read(format!("{a}{b}{between}{taken}").as_bytes())),
            expected,
            "{between}"
        );
    }
}

#[test]
fn a_recording_without_rounds_is_put_in_order_as_it_goes() {
    let (mut file, stack) = (PerfFile::default(), STACK.repeat(500));
    for time in 1..=1500 {
        file.sample(2 * time, 7, &stack);
        // Each comes 200 samples late.
        if time % 300 == 0 {
            file.map(2 * (time - 200) + 1, 7, [0x1000, 0x100, 0], ["a", "b"][time as usize / 300 % 2]);
        }
    }
    assert_eq!(summary(Recording::read(&file.to_file()[..])), ":99900 b:799200 a:599400 0");
}

#[test]
fn a_line_may_be_as_long_as_its_limit() {
    let read = |length: usize| {
        let comment = io::repeat(b'#').take(length as u64 - 1);
        Recording::read(comment.chain(&b"\n0x2/0x3/P 0x1/0x2/P\n"[..])).err().map(|error| error.code())
    };
    assert_eq!([RECORDING_LINE, RECORDING_LINE + 1].map(read), [None, Some(Code::Limit)]);
}

#[test]
fn a_header_and_a_table_of_build_ids_may_be_as_large_as_their_limit() {
    const DATA_OFFSET: usize = 40;
    let (file, records) = (PerfFile::default().sample(1, 7, &STACK).to_file(), sample(1));
    let head = &file[..file.len() - records.len() - 16];
    let read = |[head_size, table_size]: [u64; 2]| {
        let mut head = head.to_vec();
        head[DATA_OFFSET..][..8].copy_from_slice(&head_size.to_le_bytes());
        let gap = io::repeat(0).take(head_size - head.len() as u64);
        let table = bytes(&[head_size + records.len() as u64 + 16, table_size]);
        let ids = record(67, 0, &[0; 4095]).repeat(table_size as usize >> 15);
        let file = head.chain(gap).chain(&records[..]).chain(&table[..]).chain(&ids[..]);
        Recording::read(file).err().map(|error| error.code())
    };
    assert_eq!(
        [[PERF_HEADER; 2], [PERF_HEADER + 1, 0], [1000, PERF_HEADER + 1]].map(read),
        [None, Some(Code::Limit), Some(Code::Limit)]
    );
}

#[test]
fn every_cut_of_a_file_is_an_error() {
    let file = PerfFile::default().sample(1, 7, &STACK).build_id("app", &[1]).to_file();
    assert!(Recording::read(&file[..]).is_ok());
    for length in 8..file.len() {
        assert_eq!(Recording::read(&file[..length]).unwrap_err().code(), Code::Truncated, "{length}");
    }
}

#[test]
fn each_flaw_of_a_recording_has_its_code() {
    let patched = |patches: &[(usize, &[u8])]| {
        let mut file = PerfFile::default().sample(1, 7, &STACK).to_file();
        patches.iter().for_each(|&(at, new)| file[at..][..new.len()].copy_from_slice(new));
        file
    };
    // Two events in the place of one, each with the whole header for its ids.
    let everything = bytes(&[0, 248]);
    let overlapping = patched(&[(16, &bytes(&[72])), (160, &everything), (232, &everything)]);
    for (file, code) in [
        (Vec::new(), Code::EmptyFile),
        (patched(&[(0, b"2ELIFREP")]), Code::UnsupportedVersion),
        (patched(&[(48, &[0; 8])]), Code::Truncated),
        (overlapping, Code::BadSectionTable),
        (PerfFile::default().sample(1, 7, &STACK).compress().compress().to_file(), Code::BadCompression),
        (b"PERF_RECORD_MMAP2 7/7: [0x1000]: r-xp a\n".into(), Code::TextSyntax),
    ] {
        assert_eq!(Recording::read(&file[..]).unwrap_err().code(), code);
    }
}
