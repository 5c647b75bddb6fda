//! The library at sizes that start threads, at its limits, and against outside values.

use std::io;
use std::num::NonZeroU64;

use md5::{Digest, Md5};
use profseal::harness::sample::{Flavour, Layout, Model, generate};
use profseal::sample::{
    BodyBuilder, Builder, Details, Format, Grouping, Guid, Merger, ModuleOptions, Name, Overlap, Profile,
    Reader, SectionKind, SectionTable, Slice, Suffixes, Thresholds, Traits, Version, WriteOptions,
};
use profseal::{Code, Place, inspect, limits};

const HASHED: WriteOptions = WriteOptions {
    format: Format::ExtBinary,
    version: Version::V104,
    use_md5: true,
    compress: false,
    split_layout: false,
    always_write_vtables: false,
    eytzinger_tables: false,
    md5_symbols: false,
    grouping: Grouping::ByFunction,
    llvm: None,
    allow_loss: false,
};

fn on_threads<T: Send>(threads: usize, work: impl FnOnce() -> T + Send) -> T {
    rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(work)
}

fn flavours() -> [Flavour; 3] {
    let plain = Flavour { odd_names: true, ..Flavour::default() };
    [
        plain,
        Flavour { probe_based: true, vtables: true, ..plain },
        Flavour { context_sensitive: true, pre_inlined: true, ..plain },
    ]
}

#[test]
fn guids_are_the_md5_crates() {
    let names: Vec<String> = (0..300).map(|length| "x".repeat(length)).collect();
    let expected = |name: &String| Guid(u64::from_le_bytes(Md5::digest(name)[..8].try_into().unwrap()));
    let mut builder = Builder::new(Traits::default());
    names.iter().for_each(|name| builder.function(name, 1000 - name.len() as u64, 0, |_| {}));
    let hashed_in_bulk = Profile::read(&builder.finish().unwrap().to_bytes(&HASHED).unwrap()).unwrap();
    for (name, function) in names.iter().zip(hashed_in_bulk.functions()) {
        assert_eq!((Guid::of(name), function.name()), (expected(name), expected(name).into()));
    }
}

#[test]
fn large_profiles_give_the_same_bytes_on_any_number_of_threads() {
    for flavour in flavours() {
        let model = generate(flavour, 6000, 3);
        let text = model.to_text();
        assert!(text.len() > 1 << 20 || flavour.context_sensitive);
        let outputs = [
            WriteOptions::new(Format::Text),
            WriteOptions::default(),
            WriteOptions { compress: true, ..HASHED },
        ];
        let convert = || outputs.map(|options| Profile::read(&text).unwrap().to_bytes(&options).unwrap());
        let files = on_threads(1, convert);
        assert!(on_threads(7, convert) == files);
        for (file, expected) in files.iter().zip([&model, &model, &model.hashed()]) {
            assert!(on_threads(7, || Model::from(&Profile::read(file).unwrap())) == *expected);
        }
    }
}

#[test]
fn a_writer_that_fails_or_panics_stops_every_thread() {
    struct Broken(fn() -> io::Result<usize>);
    impl io::Write for Broken {
        fn write(&mut self, _: &[u8]) -> io::Result<usize> {
            self.0()
        }

        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }
    let profile = generate(Flavour::default(), 3000, 1).to_profile().unwrap();
    let dump = |write| on_threads(4, || std::panic::catch_unwind(|| profile.dump(&mut Broken(write))));
    assert_eq!(dump(|| Err(io::ErrorKind::StorageFull.into())).unwrap().unwrap_err().code(), Code::Io);
    assert!(dump(|| panic!("on purpose")).is_err());
}

#[test]
fn the_first_error_in_a_large_text_is_reported_on_any_number_of_threads() {
    let sound = "f:1:1\n 1: 1\n".repeat(100_000);
    let text = format!("{sound} 2: x\n{sound}oops\n");
    for threads in [1, 7] {
        assert_eq!(
            on_threads(threads, || Profile::read(&text)).unwrap_err().place(),
            Some(Place::Text { line: 200_001, column: 5 })
        );
    }
}

#[test]
fn a_merge_of_many_inputs_is_the_naive_sum() {
    for flavour in flavours() {
        let models: Vec<Model> = (0..40).map(|seed| generate(flavour, 300, seed)).collect();
        let mut merger = Merger::default();
        for (model, weight) in models.iter().zip(1..) {
            merger.add("host", model.to_profile().unwrap(), NonZeroU64::new(weight).unwrap()).unwrap();
        }
        assert!(Model::from(&merger.finish().0) == Model::sum(models.iter().zip(1..)));
    }
}

#[test]
fn lookup_equals_a_full_scan_in_a_large_file() {
    let profile =
        generate(Flavour { probe_based: true, ..Flavour::default() }, 5000, 4).to_profile().unwrap();
    for version in [Version::V103, Version::V104] {
        for (use_md5, split_layout) in [(false, false), (true, true)] {
            let file = profile
                .to_bytes(&WriteOptions { version, use_md5, split_layout, ..WriteOptions::default() })
                .unwrap();
            let reader = Reader::open(&file).unwrap();
            for scanned in reader.read_all().unwrap().functions() {
                assert_eq!(
                    format!("{:?}", reader.get(scanned.name()).unwrap().unwrap()),
                    format!("{scanned:?}")
                );
                assert!(reader.get(&format!("{}?", scanned.name())).unwrap().is_none());
            }
        }
    }
}

#[test]
fn a_miss_in_version_104_reads_nothing_but_the_index() {
    let mut file = Profile::read("f:1:1\n 1: 1\n !CFGChecksum: 1\n").unwrap().to_bytes(&HASHED).unwrap();
    for section in SectionTable::read(&file)
        .unwrap()
        .sections
        .iter()
        .filter(|section| section.kind != SectionKind::OFFSETS)
    {
        file[section.offset as usize..][..section.size as usize].fill(0xff);
    }
    let reader = Reader::open(&file).unwrap();
    assert!(reader.get("absent").unwrap().is_none());
    assert!(reader.get("f").is_err());
}

#[test]
fn thin_lto_skips_flat_functions() {
    let profile = Profile::read("flat:1:1\n 1: 1\nnested:1:1\n 1: flat:1\n").unwrap();
    let file = profile.to_bytes(&WriteOptions { split_layout: true, ..WriteOptions::default() }).unwrap();
    let reader = Reader::open(&file).unwrap();
    let loaded = |skip_flat| {
        let functions = reader
            .load_module(["flat.llvm.1", "nested"], &ModuleOptions { skip_flat, ..ModuleOptions::default() });
        functions.unwrap().iter().map(|function| function.name().to_string()).collect::<Vec<_>>()
    };
    assert_eq!((loaded(false), loaded(true)), (vec!["flat".into(), "nested".into()], vec!["nested".into()]));
}

#[test]
fn every_cut_of_an_extbinary_file_is_a_located_error() {
    let profile = generate(Flavour { probe_based: true, ..Flavour::default() }, 5, 1).to_profile().unwrap();
    for options in [WriteOptions::default(), WriteOptions { compress: true, ..HASHED }] {
        let file = profile.to_bytes(&options).unwrap();
        for length in 1..file.len() {
            let error = Profile::read(&file[..length]).unwrap_err();
            assert!(error.code() == Code::Truncated && error.place().is_some(), "{length}: {error}");
        }
    }
}

#[test]
fn every_cut_of_a_raw_file_fails_check() {
    let file = generate(Flavour::default(), 5, 1)
        .to_profile()
        .unwrap()
        .to_bytes(&WriteOptions::new(Format::RawBinary))
        .unwrap();
    assert!(inspect::check(&file).passed());
    assert!((0..file.len()).all(|length| !inspect::check(&file[..length]).passed()));
}

fn nested(depth: usize) -> profseal::Result<Profile> {
    fn descend(body: &mut BodyBuilder, depth: usize) {
        body.line(1, 1).checksum(1);
        if depth > 0 {
            body.inlinee(2, "f", 1, |inlinee| descend(inlinee, depth - 1));
        }
    }
    let mut builder = Builder::new(Traits::default());
    builder.function("f", 1, 1, |body| descend(body, depth));
    builder.finish()
}

/// On the 2 MiB stack of a test's thread, which is what any thread gets.
#[test]
fn nesting_works_up_to_its_limit_and_is_refused_past_it() {
    let deepest = nested(limits::INLINE_DEPTH).unwrap();
    for options in [WriteOptions::new(Format::Text), HASHED] {
        let file = deepest.to_bytes(&options).unwrap();
        let mut merger = Merger::default();
        (0..2).for_each(|_| merger.add("deep", Profile::read(&file).unwrap(), NonZeroU64::MIN).unwrap());
        assert_eq!(merger.finish().0.summary().total_count, 2 * (limits::INLINE_DEPTH as u64 + 1));
        assert!(inspect::check(&file).passed());
        let (reader, mut slice) = (Reader::open(&file).unwrap(), Vec::new());
        Slice::new(&reader, &["f".into()], &[Suffixes::All]).unwrap().write(&mut slice).unwrap();
        assert_eq!(Profile::read(&slice).unwrap().summary(), deepest.summary());
    }
    deepest.dump(&mut io::sink()).and_then(|()| deepest.dump_json(&mut io::sink())).unwrap();
    assert_eq!(
        Overlap::new(deepest.clone(), deepest.clone(), &Thresholds::default()).unwrap().similarity(),
        1.0
    );
    let contexts =
        (0..=limits::INLINE_DEPTH).map(|depth| format!("[{}f]:1:1\n 2: 1\n", "f:1 @ ".repeat(depth)));
    let mut profile = Profile::read(&contexts.collect::<String>()).unwrap();
    profile.nest(false).unwrap();
    assert_eq!((profile.len(), profile.flatten().len(), profile.summary().num_counts), (1, 0, 2));

    assert_eq!(nested(limits::INLINE_DEPTH + 1).unwrap_err().code(), Code::Limit);
    let text: String = (1..=limits::INLINE_DEPTH + 1).map(|depth| format!("{:depth$}1: f:1\n", "")).collect();
    assert_eq!(Profile::read(&format!("f:1:1\n{text}")).unwrap_err().code(), Code::Limit);
}

#[test]
fn the_section_table_may_be_as_long_as_its_limit() {
    let file = |sections: usize| {
        [
            &b"\x84\xe4\xd0\xb1\xf4\xc9\x94\xa8\x53\x67"[..],
            &(sections as u64).to_le_bytes(),
            &vec![0; 32 * sections],
        ]
        .concat()
    };
    assert!(Profile::read(&file(limits::SECTIONS)).unwrap().is_empty());
    assert_eq!(Profile::read(&file(limits::SECTIONS + 1)).unwrap_err().code(), Code::Limit);
}

#[test]
fn a_summary_may_have_as_many_cutoffs_as_its_limit() {
    let file = |cutoffs: usize| {
        let count = [cutoffs as u8 | 0x80, (cutoffs >> 7) as u8];
        [&b"\xff\xe5\xd0\xb1\xf4\xc9\x94\xa8\x53\x67\0\0\0\0\0"[..], &count, &vec![0; 3 * cutoffs + 1]]
            .concat()
    };
    assert!(Profile::read(&file(limits::CUTOFFS)).unwrap().is_empty());
    assert_eq!(Profile::read(&file(limits::CUTOFFS + 1)).unwrap_err().code(), Code::Limit);
}

#[test]
fn we_never_write_a_section_that_we_would_refuse_to_inflate() {
    let with_name_of = |length: usize| {
        let mut builder = Builder::new(Traits::default());
        builder.function(&"a".repeat(length), 1, 1, |_| {});
        builder.finish().unwrap().to_bytes(&WriteOptions { compress: true, ..WriteOptions::default() })
    };
    let allowance = limits::INFLATION_ALLOWANCE as usize;
    assert_eq!(Profile::read(&with_name_of(allowance).unwrap()).unwrap().len(), 1);
    assert_eq!(with_name_of(2 * allowance).unwrap_err().code(), Code::Limit);
}

#[test]
fn the_hash_index_refuses_a_chain_too_long_to_count() {
    let with_chain_of = |length: u64| {
        let mut builder = Builder::new(Traits { md5: true, ..Traits::default() });
        (0..length).for_each(|high| builder.function(Guid(high << 32), 1, 1, |_| {}));
        builder.finish().unwrap().to_bytes(&HASHED)
    };
    let longest = with_chain_of(65_535).unwrap();
    assert!(Reader::open(&longest).unwrap().get(Guid(65_534 << 32)).unwrap().is_some());
    assert_eq!(with_chain_of(65_536).unwrap_err().code(), Code::Unwritable);
}

#[test]
fn the_hash_index_is_not_compressed_with_the_rest() {
    let file = Profile::read("f:1:1\n 1: 1\n")
        .unwrap()
        .to_bytes(&WriteOptions { compress: true, ..HASHED })
        .unwrap();
    for (section, _) in Layout::read(&file).unwrap().sections {
        assert_eq!(section.flags & 1 == 0, section.kind == SectionKind::OFFSETS);
    }
}

#[test]
fn the_builder_reports_its_first_mistake() {
    let mistake = |traits: Traits, name: Name| {
        let mut builder = Builder::new(traits);
        builder.function(name, 1, 1, |_| {});
        builder.finish().unwrap_err().code()
    };
    assert_eq!(mistake(Traits::default(), "a\0b".into()), Code::BadRecord);
    assert_eq!(mistake(Traits::default(), Guid(1).into()), Code::MixedProfile);
    assert_eq!(
        mistake(Traits { context_sensitive: true, ..Traits::default() }, "f".into()),
        Code::MixedProfile
    );
}

#[test]
fn a_filter_may_spell_out_a_context_as_long_as_its_limit() {
    let retain = |last: &str| {
        let (name, mut builder) =
            ("n".repeat(1 << 14), Builder::new(Traits { context_sensitive: true, ..Traits::default() }));
        let frames = std::iter::repeat_n(name.as_str(), limits::CONTEXT_TEXT >> 14).chain([last]);
        builder.context(frames.map(|name| (name.into(), 1.into())), 1, 1, |_| {});
        builder.finish().unwrap().retain(|_| true).map_err(|error| error.code())
    };
    assert_eq!((retain(""), retain("n")), (Ok(()), Err(Code::Limit)));
}

/// `printed` is what llvm-profdata 22 prints of the two profiles for `show --show-format=json base`,
/// `show --detailed-summary --hot-func-list base` and `overlap --value-cutoff=60 --similarity-cutoff=600000
/// --function=ex base test`, each with `--sample`.
#[test]
fn reports_are_those_of_llvm() {
    let [base, test] = [include_str!("llvm/reports/base"), include_str!("llvm/reports/test")];
    let (base, test, mut printed) = (Profile::read(base).unwrap(), Profile::read(test).unwrap(), Vec::new());
    base.dump_json(&mut printed).and_then(|()| base.dump(&mut printed)).unwrap();
    printed.extend(base.summary().to_string().bytes());
    base.dump_hot_functions(&mut printed, &base.summary(), None).unwrap();
    let details = Details { name_contains: b"ex", min_count: 60, similarity_below: 0.6 };
    Overlap::new(base, test, &Thresholds::default())
        .unwrap()
        .write(&mut printed, ["base", "test"], &details)
        .unwrap();
    let (expected, printed) = (include_str!("llvm/reports/printed"), String::from_utf8(printed).unwrap());
    assert!(printed == expected, "{}", profseal::harness::difference(expected, &printed));
}
