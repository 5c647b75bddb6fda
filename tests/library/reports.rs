//! What is printed about profiles.

use profseal::sample::{Details, Overlap, Profile, Thresholds};

/// `printed` is what llvm-profdata 22 prints of the two profiles for `show --show-format=json base`,
/// `show --detailed-summary --hot-func-list base` and `overlap --value-cutoff=60 --similarity-cutoff=600000
/// --function=ex base test`, each with `--sample`.
#[test]
fn reports_are_those_of_llvm() {
    let [base, test] = [include_str!("reports/base"), include_str!("reports/test")];
    let (base, test, mut printed) = (Profile::read(base).unwrap(), Profile::read(test).unwrap(), Vec::new());
    base.dump_json(&mut printed).and_then(|()| base.dump(&mut printed)).unwrap();
    printed.extend(base.summary().to_string().bytes());
    base.dump_hot_functions(&mut printed, &base.summary(), None).unwrap();
    let details = Details { name_contains: b"ex", min_count: 60, similarity_below: 0.6 };
    Overlap::new(base, test, &Thresholds::default())
        .unwrap()
        .write(&mut printed, ["base", "test"], &details)
        .unwrap();
    let (expected, printed) = (include_str!("reports/printed"), String::from_utf8(printed).unwrap());
    assert!(printed == expected, "{}", profseal::harness::difference(expected, &printed));
}

#[test]
fn hot_and_cold_follow_the_cutoffs_unless_a_count_is_given() {
    let profile = Profile::read("f:1:1\n 1: 900000\n 2: 95000\n 3: 5000\n").unwrap();
    let both = |thresholds: Thresholds| (thresholds.hot(&profile).ok(), thresholds.cold(&profile).ok());
    let usual = Thresholds::default();
    assert_eq!(both(usual), (Some(95_000), Some(5000)));
    assert_eq!(
        both(Thresholds { hot_cutoff: 900_000, cold_cutoff: 1_000_000, ..usual }),
        (Some(900_000), None)
    );
    assert_eq!(both(Thresholds { hot_count: Some(7), cold_count: Some(3), ..usual }), (Some(7), Some(3)));
}

#[test]
fn json_escapes_control_characters_and_overlap_names_a_profile_without_samples() {
    let (mut json, mut report) = (Vec::new(), Vec::new());
    let (empty, sampled) =
        (Profile::read("a\x01\tb:0:0\n").unwrap(), Profile::read("f:1:1\n 1: 1\n").unwrap());
    empty.dump_json(&mut json).unwrap();
    assert!(String::from_utf8(json).unwrap().contains(r#""name": "a\u0001\tb""#));
    let overlap = Overlap::new(sampled, empty, &Thresholds::default()).unwrap();
    overlap.write(&mut report, ["base", "test"], &Details::default()).unwrap();
    assert_eq!(report, b"Sum of sample counts for profile test is 0.\n");
}
