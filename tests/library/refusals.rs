//! What is refused or warned of, and where.

use std::io;

use profseal::harness::sample::{Flavour, generate};
use profseal::sample::{Builder, Format, Guid, Name, Profile, Traits, Version, WriteOptions};
use profseal::{Code, Diagnostic, Place, inspect};

use crate::HASHED;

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

#[test]
fn the_builder_reports_its_first_mistake() {
    let mistake = |traits: Traits, name: Name| {
        let mut builder = Builder::new(traits);
        builder.function(name, 1, 1, |_| {});
        builder.finish().unwrap_err().code()
    };
    assert_eq!(mistake(Traits::default(), "a\0b".into()), Code::BadRecord);
    assert_eq!(mistake(Traits::default(), Guid(1).into()), Code::MixedProfile);
    for (context_sensitive, frames, code) in [(true, 0, Code::BadRecord), (false, 1, Code::MixedProfile)] {
        let mut builder = Builder::new(Traits { context_sensitive, ..Traits::default() });
        builder.context(vec![("f".into(), 1.into()); frames], 1, 1, |_| {});
        assert_eq!(builder.finish().unwrap_err().code(), code);
    }
    assert_eq!(
        mistake(Traits { context_sensitive: true, ..Traits::default() }, "f".into()),
        Code::MixedProfile
    );
}

#[test]
fn a_mistake_in_text_is_placed_at_its_first_byte() {
    for (text, line, column) in [
        ("f:1:1\r 1: 1\n", 1, 6),
        ("f:1:1\n\rg:1:1\n", 2, 1),
        ("f:1:1\n 4294967296.1: 1\n", 2, 2),
        ("f:1:1\n 1.4294967296: 1\n", 2, 4),
        ("f:1:1\n 1: 1 g\0h:1\n", 2, 8),
        ("f:1:1\n# profseal: fs\n", 2, 13),
        ("[f:1:1\n", 1, 1),
        ("[:1:1\n", 1, 1),
        ("[]:1:1\n", 1, 1),
    ] {
        let error = Profile::read(text).unwrap_err();
        assert_eq!(
            (error.code(), error.place()),
            (Code::TextSyntax, Some(Place::Text { line, column })),
            "{text:?}"
        );
    }
}

#[test]
fn check_fails_the_blanks_that_only_llvm_minds() {
    for (text, code) in [
        ("f:1:1\n 1: 1\n !Flat \n", Code::CompilerRefuses),
        ("f:1:1\n 1: 1 g:1\th:1\n", Code::CompilerMisreads),
    ] {
        let report = inspect::check(text);
        assert!(Profile::read(text).is_ok() && !report.passed());
        assert_eq!(report.findings[0].diagnostic.code(), code, "{text:?}");
    }
}

#[test]
fn a_writer_refuses_or_warns_of_what_it_cannot_keep() {
    let (plain, text) = (WriteOptions::default(), WriteOptions::new(Format::Text));
    let eytzinger = WriteOptions { eytzinger_tables: true, use_md5: true, ..plain };
    for (profile, options, expected) in [
        ("f:1:1\n", WriteOptions { llvm: Some(14), ..plain }, Err(Code::Usage)),
        ("f:1:1\n", WriteOptions { llvm: Some(15), ..text }, Ok(None)),
        ("f:1:1\n", WriteOptions { version: Version::V105, ..plain }, Err(Code::Unwritable)),
        ("f:1:1\n", WriteOptions { version: Version::V104, ..eytzinger }, Err(Code::Unwritable)),
        ("f:1:1\n", WriteOptions { use_md5: false, ..eytzinger }, Err(Code::Unwritable)),
        ("f:1:1\n", WriteOptions { compress: true, ..text }, Ok(Some(Code::IgnoredOption))),
        ("f:1:1\n !Attributes: 1\n", plain, Ok(Some(Code::WouldLoseData))),
        ("f:1:1\n !Attributes: 2\n", plain, Ok(None)),
        ("[f]:1:1\n 1: g:1\n", plain, Ok(None)),
        ("[f]:1:1\n 1: g:1\n  !Attributes: 1\n", plain, Ok(Some(Code::WouldLoseData))),
        ("[f]:1:1\n 1: g:1\n  !CFGChecksum: 1\n", plain, Ok(Some(Code::WouldLoseData))),
        ("f:1:1\n# profseal: guid 7\n", WriteOptions { llvm: Some(22), ..plain }, Err(Code::WouldLoseData)),
    ] {
        let written = Profile::read(profile).unwrap().write(&mut io::sink(), &options);
        let outcome =
            written.map(|warnings| warnings.first().map(Diagnostic::code)).map_err(|error| error.code());
        assert_eq!(outcome, expected, "{profile:?} {options:?}");
    }
    assert_eq!(
        Profile::default().to_bytes(&WriteOptions { llvm: Some(22), ..text }).unwrap_err().code(),
        Code::Unwritable
    );
}

#[test]
fn text_keeps_the_locations_of_leaves_only_to_tell_contexts_apart() {
    let rewritten = |text| Profile::read(text).unwrap().to_bytes(&WriteOptions::new(Format::Text)).unwrap();
    assert_eq!(rewritten("[a:1 @ b:2]:3:0\n[b]:1:0\n"), b"[a:1 @ b]:3:0\n[b]:1:0\n");
    let twins = "[a:1 @ b:-2.3]:3:0\n[a:1 @ b]:2:0\n[c:4]:1:0\n";
    assert_eq!(rewritten(twins), twins.as_bytes());
}

#[test]
fn a_summary_may_leave_out_inlinees_but_no_top_level_line() {
    const TOTAL_COUNT: usize = 10;
    const NUMBER_OF_COUNTS: usize = 13;
    let profile = Profile::read("f:30:1\n 1: 10\n 2: 10\n 3: g:10\n  1: 10\n").unwrap();
    let mut file = profile.to_bytes(&WriteOptions::new(Format::RawBinary)).unwrap();
    assert_eq!((file[TOTAL_COUNT], file[NUMBER_OF_COUNTS]), (30, 3));
    for (stated, passes) in [
        ((20, 2), true),
        ((29, 2), true),
        ((19, 2), false),
        ((20, 1), false),
        ((20, 3), false),
        ((30, 2), false),
    ] {
        (file[TOTAL_COUNT], file[NUMBER_OF_COUNTS]) = stated;
        let report = inspect::check(&file);
        assert_eq!(
            (report.findings[0].diagnostic.code(), report.passed()),
            (Code::BadSummary, passes),
            "{stated:?}"
        );
    }
}
