//! Each policy's code and profile, for the kernels and for the plans in `seals/inputs/plan`.

use bstr::ByteSlice;

use super::kernels::{KERNELS, remarks};
use crate::harness::gate::Seal;
use crate::harness::tree::Files;
use crate::plan::{Call, Encoding, Measurement, Plan, Policy};
use crate::{Code, Diagnostic, Result};

const INPUTS: &str = "seals/inputs/plan/";

/// An input is a plan with `# arguments:`, or that remark and `# kernel: NAME`, or many plans with `---` between them.
pub(super) fn seals(conformance: &Files) -> Result<Vec<Seal>> {
    let kernels = KERNELS.iter().map(|kernel| (kernel.name, kernel.text.as_bytes()));
    let inputs = conformance
        .iter()
        .filter_map(|(path, file)| Some((path.strip_prefix(INPUTS)?.split('.').next()?, file)));
    let mut seals = Vec::new();
    for (name, file) in kernels.chain(inputs) {
        let files: Vec<&[u8]> = file.split_str("---\n").collect();
        for &policy in Policy::ALL {
            let contents = files.iter().map(|file| content(file, policy, files.len() == 1));
            let content = contents.collect::<Result<_>>().map_err(|error| error.in_file(name))?;
            seals.push(Seal {
                id: format!("plan/{name}/{policy}"),
                content,
                is_frozen: policy <= Policy::V1_5,
            });
        }
    }
    Ok(seals)
}

/// The profile and the bytes of each of its atoms, or only its seal; and the identity of the code without a guide.
fn content(file: &[u8], policy: Policy, is_in_full: bool) -> Result<String> {
    let kernel = KERNELS.iter().find(|kernel| remarks(file, "kernel").any(|name| name == kernel.name));
    let plan = Plan::parse(kernel.map_or(file, |kernel| kernel.text.as_bytes()))?;
    let arguments: Vec<&str> = remarks(file, "arguments").flat_map(str::split_whitespace).collect();
    let measurement = Measurement::new(&plan, Call::parse(&plan, None, &arguments)?, policy, None)?;
    let (profile, guided, unguided) =
        (measurement.profile()?, measurement.encoding(), Encoding::new(&plan, policy, None)?);
    let mut fallbacks = guided.fallbacks().iter().chain(unguided.fallbacks());
    if let Some(fallback) =
        fallbacks.find(|it| !remarks(file, "falls back").any(|policy| policy == it.policy.to_string()))
    {
        return Err(Diagnostic::new(Code::BadEncoding, fallback.to_string()));
    }
    let code: String =
        guided.atoms().iter().map(|atom| hex::encode(&guided.code()[atom.start..atom.end]) + "\n").collect();
    let guided = if is_in_full { format!("{profile}\n{code}\n") } else { format!("{} ", profile.seal()) };
    Ok(format!("{guided}unguided {} {}\n", unguided.code().len(), unguided.digest()))
}
