//! The library at sizes that start threads, and against outside values.

mod limits;
mod refusals;
mod reports;

use std::io;
use std::num::NonZeroU64;

use md5::{Digest, Md5};
use profseal::harness::sample::{Flavour, Layout, Model, generate};
use profseal::sample::{
    Builder, Format, Grouping, Guid, Merger, ModuleOptions, Profile, Reader, SectionKind, SectionTable,
    Traits, Version, WriteOptions,
};
use profseal::{Code, Place};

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
fn the_hash_index_is_not_compressed_with_the_rest() {
    let file = Profile::read("f:1:1\n 1: 1\n")
        .unwrap()
        .to_bytes(&WriteOptions { compress: true, ..HASHED })
        .unwrap();
    for (section, _) in Layout::read(&file).unwrap().sections {
        assert_eq!(section.flags & 1 == 0, section.kind == SectionKind::OFFSETS);
    }
}
