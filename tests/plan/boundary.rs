//! The ten things that the profiling boundary must show. Faults that no input can cause are planted by the unit tests.

use profseal::harness::Files;
use profseal::harness::plan::kernels::{self, KERNELS};
use profseal::harness::plan::laws::{self, BUDGET};
use profseal::plan::{Encoding, Evaluator, Event, Measurement, Observer, Policy, Profile};
use profseal::{Code, Diagnostic, Result};

use crate::{generated, kernel, profile, resealed, scratch};

#[test]
fn ordinary_evaluation_has_parity_with_the_no_op_observer() {
    for (plan, call) in KERNELS.iter().map(|it| kernel(it.name)).chain((0..200).map(generated)) {
        let evaluator = Evaluator::new(&plan);
        let plain = evaluator.run(call.clone(), Some(2 * BUDGET));
        assert_eq!(plain, evaluator.observe(call.clone(), Some(2 * BUDGET), &mut ()));
        assert_eq!(plain, evaluator.observe(call, Some(2 * BUDGET), &mut Vec::new()));
    }
}

#[test]
fn a_valid_plan_has_a_profile_and_an_invalid_artifact_has_none() {
    let scratch = scratch();
    scratch.expect(0, "plan profile sieve.plan -o out -- fill:100:0");
    let good = scratch.text("out");
    scratch.write("bad.plan", scratch.text("sieve.plan").replace("ret found", "ret marks"));
    assert!(scratch.expect(2, "plan profile bad.plan -o out -- fill:100:0").contains("error[type]"));
    assert!(scratch.expect(2, "plan profile sieve.plan -o out -- 100").contains("error[bad-argument]"));
    assert!(
        scratch
            .expect(3, "plan profile sieve.plan -o out --budget 3846 -- fill:100:0")
            .contains("error[out-of-budget]")
    );
    assert_eq!(scratch.text("out"), good);
}

#[test]
fn a_failing_observer_ends_the_run_with_nothing() {
    struct FailsAfter(usize);
    impl Observer for FailsAfter {
        fn observe(&mut self, _: Event) -> Result<()> {
            self.0 = self.0.checked_sub(1).ok_or_else(|| Diagnostic::new(Code::Io, "no more"))?;
            Ok(())
        }
    }
    let (plan, mut call) = kernel("gcd");
    call.arguments[1] = profseal::plan::Value::I64(4);
    let (evaluator, mut events) = (Evaluator::new(&plan), Vec::new());
    assert!(evaluator.observe(call.clone(), None, &mut events).unwrap().result.is_err());
    for allowed in 0..events.len() {
        assert_eq!(
            evaluator.observe(call.clone(), None, &mut FailsAfter(allowed)).unwrap_err().message(),
            "no more"
        );
    }
}

#[test]
fn evaluator_steps_are_accounted_exactly() {
    let (plan, call) = kernel("gcd");
    let (evaluator, mut all) = (Evaluator::new(&plan), Vec::new());
    assert_eq!(evaluator.observe(call.clone(), Some(218), &mut all).unwrap().steps, Some(218));
    let steps = |events: &[Event]| events.iter().map(|event| u64::from(event.steps())).sum::<u64>();
    assert_eq!(steps(&all), 218);
    for budget in 0..218 {
        let mut events = Vec::new();
        assert_eq!(
            evaluator.observe(call.clone(), Some(budget), &mut events).unwrap_err().code(),
            Code::OutOfBudget
        );
        assert!(
            all.starts_with(&events) && steps(&events) <= budget && steps(&all[..=events.len()]) > budget
        );
    }
    assert!(
        evaluator.run(call.clone(), Some(100_000_000)).is_ok()
            && evaluator.run(call.clone(), Some(100_000_001)).is_err()
    );
    assert!(evaluator.observe(call.clone(), Some(2_600_000_000), &mut ()).is_ok());
    assert!(evaluator.observe(call, Some(2_600_000_001), &mut ()).is_err());
}

#[test]
fn labels_fixups_and_code_replay_exactly() {
    for ((plan, call), &policy) in
        KERNELS.iter().flat_map(|it| Policy::ALL.iter().map(|policy| (kernel(it.name), policy)))
    {
        let measurement = Measurement::new(&plan, call, policy, None).unwrap();
        let guide = measurement.profile().unwrap().guide(&plan).unwrap();
        assert!(Encoding::new(&plan, policy, Some(&guide)).unwrap() == *measurement.encoding());
    }
}

#[test]
fn atoms_cover_every_byte_of_the_code() {
    for (plan, _) in KERNELS.iter().map(|it| kernel(it.name)).chain((0..100).map(generated)) {
        Policy::ALL
            .iter()
            .for_each(|&policy| laws::tiles(&Encoding::new(&plan, policy, None).unwrap()).unwrap());
    }
}

#[test]
fn the_profile_is_ordered_and_its_arithmetic_is_checked() {
    let (plan, call) = kernel("gcd");
    let text = profile(&plan, &call, Policy::V1_5).to_string();
    assert_eq!(text, profile(&plan, &call, Policy::V1_5).to_string());
    assert_eq!(resealed(&text), text);
    let mut kinds: Vec<&str> = text.lines().map(|line| line.split(' ').next().unwrap()).collect();
    kinds.dedup();
    assert_eq!(
        kinds.join(" "),
        "profseal-profile plan function policy code arg result effects array steps totals block edge chainarm atom class join seal"
    );
    let huge = text
        .replace("\nblock 0 1 ", &format!("\nblock 0 {} ", u64::MAX))
        .replace("\nedge 0 0 1 ", &format!("\nedge 0 0 {} ", u64::MAX));
    assert_eq!(Profile::read(resealed(&huge)).unwrap_err().code(), Code::CounterOverflow);
}

#[test]
fn a_forged_profile_fails_its_replay_even_when_resealed() {
    let (plan, call) = kernel("gcd");
    let text = profile(&plan, &call, Policy::V1_5).to_string();
    let mut past_the_sums = 0;
    for (at, digit) in
        text[..text.rfind("seal ").unwrap()].char_indices().filter(|(_, it)| it.is_ascii_digit())
    {
        let forged = format!("{}{}{}", &text[..at], if digit == '1' { '2' } else { '1' }, &text[at + 1..]);
        assert!(Profile::read(&forged).is_err());
        if let Ok(profile) = Profile::read(resealed(&forged)) {
            assert_eq!(profile.replay(&plan, call.clone()).unwrap_err().code(), Code::ReplayDiffers);
            past_the_sums += 1;
        }
    }
    assert!(past_the_sums > 100);
}

fn pinned(id: &str) -> String {
    let text =
        String::from_utf8(Files::conformance().get(&format!("seals/pinned/plan/{id}.txt")).unwrap().into())
            .unwrap();
    text[..=text.find("\n\n").unwrap()].into()
}

#[test]
fn the_frozen_profiles_and_their_counts_are_locked() {
    let (plan, call) = kernel("gate_b");
    for &policy in Policy::ALL {
        Profile::read(pinned(&format!("gate_b/{policy}"))).unwrap().replay(&plan, call.clone()).unwrap();
        let full = Profile::read(pinned(&format!("gate-b-full/{policy}"))).unwrap().to_string();
        let lines = [
            "result 570.5460000000303\neffects none\narray 0 65536 3075f512a4345a4e\nsteps 2422162806\n",
            "totals 150746730 108014341 12583039 1135708036 1256305412 4194304 0 0 ",
            " head selected 4194367 83886143\n",
            " side selected 4194303 789027\n",
            " next selected 4194304 8388608\n",
        ];
        assert!(lines.iter().all(|line| full.contains(line)), "{full}");
    }
}

#[test]
#[ignore = "evaluates billions of steps; run it with --release"]
fn the_full_frozen_profile_is_regenerated_and_replays() {
    let (plan, gate_b) = (kernel("gate_b").0, kernels::named("gate_b"));
    let call = gate_b.call(&plan, "benchmark");
    assert_eq!(Evaluator::new(&plan).run(call.clone(), None).unwrap_err().code(), Code::OutOfBudget);
    for &policy in Policy::ALL {
        let profile = profile(&plan, &call, policy);
        assert_eq!(profile.to_string(), pinned(&format!("gate-b-full/{policy}")));
        profile.replay(&plan, call.clone()).unwrap();
    }
}

#[test]
fn the_timed_code_has_no_instrumentation() {
    use object::{Object, ObjectSection, ObjectSymbol};
    let (plan, call) = kernel("gate_b");
    for &policy in Policy::ALL {
        let measurement = Measurement::new(&plan, call.clone(), policy, None).unwrap();
        let bytes = Encoding::new(&plan, policy, Some(measurement.guide())).unwrap().object().unwrap();
        let object = object::File::parse(&*bytes).unwrap();
        // The profiled bytes and nothing else: no counter to write to, and nothing to call.
        assert_eq!(object.section_by_name(".text").unwrap().data().unwrap(), measurement.encoding().code());
        assert!(
            object
                .sections()
                .all(|it| it.relocations().count() == 0 && !matches!(it.name(), Ok(".data" | ".bss")))
        );
        assert!(object.symbols().all(|symbol| symbol.is_definition()));
    }
}

#[test]
fn no_claim_of_speed_is_made_from_weights() {
    let (plan, call) = kernel("gate_b");
    let measurement = Measurement::new(&plan, call, Policy::V1_5, None).unwrap();
    let (report, disclaimer) =
        (measurement.report(1000).unwrap(), "It ranks structure, and is no measure of time.");
    assert!(report.contains(disclaimer) && report.contains("addsd xmm2, "));
    let rest = (report + &measurement.profile().unwrap().to_string()).to_lowercase();
    assert!(["fast", "slow", "speed", "cycle", "second"].iter().all(|word| !rest.contains(word)));
}

#[test]
fn a_missing_line_of_a_profile_is_reported_where_it_should_be() {
    let whole = pinned("gate_b/1.5");
    for missing in 1..5 {
        let lines = whole.split_inclusive('\n').enumerate().filter(|&(index, _)| index != missing);
        let error = Profile::read(resealed(&lines.map(|(_, line)| line).collect::<String>())).unwrap_err();
        assert_eq!(error.place(), Some(profseal::Place::Text { line: missing + 1, column: 1 }), "{error}");
    }
}
