//! What the library will not take, and the nearest things that it will.

use profseal::Code;
use profseal::plan::{
    Call, Encoding, Evaluator, FunctionId, Guide, Measurement, Plan, Policy, Profile, Type, Value,
};

use crate::{kernel, profile, resealed, scratch};

#[test]
fn arguments_are_read_by_their_type() {
    let scratch = scratch();
    scratch.write("half", 0.5f64.to_le_bytes());
    let file = format!("file:{}", scratch.path("half").display());
    let read = |ty, text: &str| Value::parse(ty, text).map(|value| value.to_string()).map_err(|it| it.code());
    assert_eq!(read(Type::F64Array, &file).unwrap(), "[0.5]");
    assert_eq!(read(Type::U8Array, &file).unwrap(), "[0,0,0,0,0,0,224,63]");
    for (ty, text) in
        [(Type::F64, "true"), (Type::I64Array, "rand:0:1:0:9:2"), (Type::U8Array, "rand:1:1:0:9:2")]
    {
        assert_eq!(read(ty, text), Err(Code::BadArgument), "{text}");
    }
    assert_eq!(Value::I64(-2).digest(), Value::I64Array(vec![-2]).digest());
}

#[test]
fn a_call_or_a_guide_of_another_plan() {
    let ((sieve, call), (gcd, _)) = (kernel("sieve"), kernel("gcd"));
    let guide = Guide::measure(&sieve, call.clone(), None).unwrap();
    assert_eq!(Encoding::new(&gcd, Policy::V2_0, Some(&guide)).unwrap_err().code(), Code::Usage);
    assert_eq!(gcd.joins(Some(&guide)).unwrap_err().code(), Code::Usage);
    for call in [call.clone(), Call { function: FunctionId(9), ..call }] {
        assert_eq!(Evaluator::new(&gcd).run(call.clone(), None).unwrap_err().code(), Code::BadArgument);
        let encoding = Encoding::new(&gcd, Policy::V2_0, None).unwrap();
        assert_eq!(encoding.run(call).unwrap_err().code(), Code::BadArgument);
    }
}

#[test]
fn logic_on_floats() {
    let error = Plan::parse("fn f(x: f64) -> f64 { s: x = xor x, x; ret x }").unwrap_err();
    assert_eq!(error.message(), "expected i64 or bool, but `x` is f64");
}

/// No count of a trapped run, with its copies, calls and frames, can change alone.
#[test]
fn a_profile_whose_counts_do_not_fit_together() {
    let (plan, _) = kernel("gcd");
    let call = Call::parse(&plan, None, &["[12,18,35]", "4", "30"]).unwrap();
    let text = profile(&plan, &call, Policy::V2_0).to_string();
    let refusal = |forged: String| Profile::read(resealed(&forged)).unwrap_err().code();
    for (kind, field) in
        [("block", 2), ("edge", 3), ("copy", 2), ("copyarm", 3), ("copycall", 3), ("join", 4)]
    {
        let lines: Vec<&str> = text.lines().filter(|line| line.split(' ').next() == Some(kind)).collect();
        assert!(!lines.is_empty(), "{kind}");
        for line in lines {
            let mut fields: Vec<String> = line.split(' ').map(String::from).collect();
            fields[field].insert(0, '1');
            let forged = text.replace(&format!("\n{line}\n"), &format!("\n{}\n", fields.join(" ")));
            assert_eq!(refusal(forged), Code::BadCounts, "{line}");
        }
    }
    assert_eq!(refusal(text.replace("mean_gcd:body:0", "mean_gcd:body:1")), Code::BadCounts);
    assert_eq!(refusal(format!("{text}seal ")), Code::TextSyntax);
    let report = Measurement::new(&plan, call, Policy::V2_0, None).unwrap().report(1000).unwrap();
    assert!(report.contains("mean_gcd:body:0  trap of x = get xs, i"), "{report}");
}
