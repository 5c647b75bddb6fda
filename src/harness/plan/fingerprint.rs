//! Shows a change that makes code slower or larger, and so leaves every result alone.

use std::ops::Range;

use sha2::{Digest, Sha256};

use super::generate::Case;
use super::laws::BUDGET;
use crate::Result;
use crate::plan::{Call, Encoding, Evaluator, Guide, Plan, Policy};

/// The length and digest of policy 2.0's code for these generated plans, and the size of the evaluator's.
pub fn fingerprint(seeds: Range<u64>) -> Result<String> {
    let (mut code, mut lowered) = (Vec::new(), 0);
    for seed in seeds {
        let case = Case::seeded(seed);
        let plan = Plan::parse(&case.text)?;
        let call = Call::parse(&plan, None, &case.arguments)?;
        let guide = (seed % 3 == 0).then(|| Guide::measure(&plan, call, Some(BUDGET)).ok()).flatten();
        code.extend(Encoding::new(&plan, Policy::V2_0, guide.as_ref())?.code());
        lowered += Evaluator::new(&plan).size();
    }
    Ok(format!("code {} {} evaluator {lowered}", code.len(), hex::encode(Sha256::digest(&code))))
}
