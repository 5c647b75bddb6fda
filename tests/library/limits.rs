//! Each limit, from just inside and just past it.

use std::io;
use std::num::NonZeroU64;

use profseal::sample::{
    BodyBuilder, Builder, Format, Guid, Merger, Overlap, Profile, Reader, Slice, Suffixes, Thresholds,
    Traits, WriteOptions,
};
use profseal::{Code, inspect, limits};

use crate::HASHED;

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
