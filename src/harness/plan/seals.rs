//! Each policy's code and profile, for the kernels and for the plans in `seals/inputs/plan`.

use super::kernels::{KERNELS, remarks};
use crate::harness::gate::Seal;
use crate::harness::tree::Files;
use crate::plan::{Call, Encoding, Measurement, Plan, Policy};
use crate::{Code, Diagnostic, Result};

const INPUTS: &str = "seals/inputs/plan/";

/// An input is a plan, or only the remark `# kernel: NAME`, with `# arguments:` in either case.
pub(super) fn seals(conformance: &Files) -> Result<Vec<Seal>> {
    let kernels = KERNELS.iter().map(|kernel| (kernel.name, kernel.text.as_bytes()));
    let inputs = conformance
        .iter()
        .filter_map(|(path, file)| Some((path.strip_prefix(INPUTS)?.split('.').next()?, file)));
    let mut seals = Vec::new();
    for (name, file) in kernels.chain(inputs) {
        let kernel = KERNELS.iter().find(|kernel| remarks(file, "kernel").any(|name| name == kernel.name));
        let plan = Plan::parse(kernel.map_or(file, |kernel| kernel.text.as_bytes()))
            .map_err(|error| error.in_file(name))?;
        let arguments: Vec<&str> = remarks(file, "arguments").flat_map(str::split_whitespace).collect();
        for &policy in Policy::ALL {
            let content = content(&plan, &arguments, policy).map_err(|error| error.in_file(name))?;
            seals.push(Seal {
                id: format!("plan/{name}/{policy}"),
                content,
                is_frozen: policy <= Policy::V1_5,
            });
        }
    }
    Ok(seals)
}

/// The profile, the bytes of each of its atoms, and the identity of the code without a guide.
fn content(plan: &Plan, arguments: &[&str], policy: Policy) -> Result<String> {
    let measurement = Measurement::new(plan, Call::parse(plan, None, arguments)?, policy, None)?;
    let (guided, unguided) = (measurement.encoding(), Encoding::new(plan, policy, None)?);
    if let Some(fallback) = guided.fallbacks().iter().chain(unguided.fallbacks()).next() {
        return Err(Diagnostic::new(Code::BadEncoding, fallback.to_string()));
    }
    let code: String =
        guided.atoms().iter().map(|atom| hex::encode(&guided.code()[atom.start..atom.end]) + "\n").collect();
    Ok(format!(
        "{}\n{code}\nunguided {} {}\n",
        measurement.profile()?,
        unguided.code().len(),
        unguided.digest()
    ))
}
