//! Every vector, corpus file and property as a test with its own name.

use std::cell::Cell;
use std::fs;
use std::sync::Mutex;

use libtest_mimic::{Arguments, Failed, Trial};
use profseal::harness::conform::{self, BuiltIn, Plan};
use profseal::harness::property::{Property, Reach};
use profseal::harness::{Files, corpus, vector};
use proptest::prelude::{TestCaseError, any};
use proptest::test_runner::{Config, RngSeed, TestError, TestRunner};
use quickcheck::{Gen, QuickCheck, TestResult};

const CASES: u32 = 300;
const MOST_BYTES: usize = 2048;

fn main() {
    let vectors = vector::load(&Files::conformance()).unwrap().into_iter().map(|vector| {
        Trial::test(format!("vector::{}", vector.id), || {
            let report = conform::run(&BuiltIn, &Plan::of_vectors(vec![vector]))?;
            if report.conforms() { Ok(()) } else { Err(report.into()) }
        })
    });
    let corpus = corpus::load(&Files::corpus()).unwrap().into_iter().map(|case| {
        Trial::test(format!("corpus::{}", case.path), move || Ok(case.expectation.verify(&case.bytes)?))
    });
    let properties = Property::all().flat_map(|property| {
        [
            Trial::test(format!("proptest::{}", property.name), move || with_proptest(property)),
            Trial::test(format!("quickcheck::{}", property.name), move || with_quickcheck(property)),
        ]
    });
    libtest_mimic::run(&Arguments::from_args(), vectors.chain(corpus).chain(properties).collect()).exit();
}

fn meets_floor(property: Property, reached: u32) -> Result<(), Failed> {
    if 100 * reached >= property.floor * CASES {
        return Ok(());
    }
    Err(format!(
        "only {reached} of {CASES} cases reached the assertion, below the floor of {}%",
        property.floor
    )
    .into())
}

fn with_proptest(property: Property) -> Result<(), Failed> {
    let config =
        Config { cases: CASES, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() };
    let reached = Cell::new(0);
    let outcome =
        TestRunner::new(config).run(&proptest::collection::vec(any::<u8>(), 0..MOST_BYTES), |bytes| {
            let reach = (property.check)(&(property.example)(&bytes)).map_err(TestCaseError::fail)?;
            reached.set(reached.get() + u32::from(reach == Reach::Assertion));
            Ok(())
        });
    match outcome {
        Ok(()) => meets_floor(property, reached.get()),
        Err(TestError::Fail(broken, bytes)) => Err(saved(property, &bytes, &broken.to_string()).into()),
        Err(aborted) => Err(aborted.into()),
    }
}

/// Keeps a failing case where `corpus add` can take it.
fn saved(property: Property, bytes: &[u8], broken: &str) -> String {
    let (name, folder) = (property.name, env!("CARGO_TARGET_TMPDIR"));
    fs::write(format!("{folder}/{name}"), (property.example)(bytes)).unwrap();
    format!("{broken}\nto keep it: profseal corpus add {folder}/{name} --expect {name}")
}

/// quickcheck takes only a plain function, so the property and its count go through a static.
fn with_quickcheck(property: Property) -> Result<(), Failed> {
    static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
    static CURRENT: Mutex<Option<(Property, u32)>> = Mutex::new(None);
    fn holds(bytes: Vec<u8>) -> TestResult {
        let (property, reached) = CURRENT.lock().unwrap().unwrap();
        match property.check_catching(&(property.example)(&bytes)) {
            Ok(reach) => {
                *CURRENT.lock().unwrap() = Some((property, reached + u32::from(reach == Reach::Assertion)))
            }
            Err(broken) => return TestResult::error(broken),
        }
        TestResult::passed()
    }
    let _guard = ONE_AT_A_TIME.lock().unwrap();
    *CURRENT.lock().unwrap() = Some((property, 0));
    let mut runner = QuickCheck::new().rng(Gen::from_size_and_seed(MOST_BYTES, 2)).tests(CASES.into());
    runner.quicktest(holds as fn(Vec<u8>) -> TestResult).map_err(|failure| format!("{failure:?}"))?;
    meets_floor(property, CURRENT.lock().unwrap().unwrap().1)
}
